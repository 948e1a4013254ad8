"""The sizes that the texture families and their kernels share."""

#: Statistics of windows are taken once per square of so many pixels a side.
CELL = 8
#: Of a quantised image.
MAX_LEVELS = 16
