"""The page's commands and state, and the server that carries them."""
