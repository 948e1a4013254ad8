from avatar.workflow.train import Trainer, train  # noqa: F401
