"""The checker: every verdict is recomputed here from the data, without any solver."""
