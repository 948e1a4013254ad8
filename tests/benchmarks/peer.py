"""What a user would script: peer.py train MODEL DATA TRUTH.npy, or apply MODEL.pkl DATA COPY."""

import pickle
import sys
from pathlib import Path

import netCDF4
import numpy as np


def make(name):
    if name == "tree":
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(max_leaf_nodes=1300, random_state=0)
    if name == "XGBoost":
        from xgboost import XGBClassifier

        return XGBClassifier()
    from lightgbm import LGBMClassifier

    return LGBMClassifier(verbose=-1)


def rows(file, step):
    return np.stack([file[f"vals_nod_var{k}"][step] for k in range(1, 10)], axis=1)


def train(name, data, truth):
    with netCDF4.Dataset(data) as file:
        file.set_auto_mask(False)
        table = np.concatenate([rows(file, step) for step in range(0, 44, 2)])
    labels = np.load(truth)[::2]
    return make(name).fit(table, np.tile(labels, len(table) // labels.size).ravel())


def apply(pickled, data, target):
    model = pickle.loads(Path(pickled).read_bytes())  # written by the benchmark itself
    with (
        netCDF4.Dataset(data) as file,
        netCDF4.Dataset(target, "w", format=file.data_model) as copy,
    ):
        file.set_auto_mask(False)
        copy.set_fill_off()
        for name, size in file.dimensions.items():
            copy.createDimension(
                name, None if size.isunlimited() else len(size) + (name == "num_nod_var")
            )
        for name, variable in file.variables.items():
            copy.createVariable(name, variable.dtype, variable.dimensions)
        saliency = copy.createVariable("vals_nod_var10", "f4", ("time_step", "num_nodes"))
        for name, variable in file.variables.items():
            if not name.startswith("vals_"):
                copy[name][: len(variable)] = variable[:]
        for step in range(len(file["time_whole"])):
            columns = [file[f"vals_nod_var{k}"][step] for k in range(1, 10)]
            for k, column in enumerate(columns, 1):
                copy[f"vals_nod_var{k}"][step] = column
            saliency[step] = model.predict(np.stack(columns, axis=1))


if __name__ == "__main__":
    {"train": train, "apply": apply}[sys.argv[1]](*sys.argv[2:])
