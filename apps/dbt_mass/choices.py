"""The choices that users make by name, spelled alike everywhere. Imports nothing, so that `--help` is quick."""

VOTING_SCHEMES = ("majority", "max-probability", "sum-probability", "connectivity")
REGION_MODELS = ("deeplab", "unet")  # The first is the default.
DEVICES = ("auto", "cpu", "cuda")
