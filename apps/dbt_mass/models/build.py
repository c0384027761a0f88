"""The torch network that a recipe describes."""

from torch import nn

from dbt_mass.errors import InputError, one_line
from dbt_mass.models.recipe import Recipe
from dbt_mass.networks.deeplab import DeepLab
from dbt_mass.networks.encoder import Encoder
from dbt_mass.networks.unet import UNet
from dbt_mass.networks.unpadded_unet import UnpaddedUNet

RARE_LOGIT = -4.0  # Masses cover few pixels; starting from that saves the first epochs.


def build_network(recipe: Recipe, fresh: bool = True) -> nn.Module:
    """`fresh` fetches the encoder's ImageNet weights if the recipe asks; leave it off when weights will be loaded."""
    settings = recipe.network
    if settings.architecture == "unpadded-unet":
        return UnpaddedUNet(settings.width, recipe.classes)
    deeplab = settings.architecture == "deeplab"
    try:
        encoder = Encoder(settings.encoder, fresh and settings.pretrained, 16 if deeplab else 32, recipe.channels)
    except Exception as error:  # timm and the hub's client raise many kinds.
        raise InputError(
            f"cannot load the encoder {settings.encoder} ({one_line(error)}). "
            "To train without a download, add --set network.pretrained=false"
        ) from error
    if settings.pretrained and settings.freeze_first_stages:
        encoder.freeze_first_stages()
    if deeplab:
        network: DeepLab | UNet = DeepLab(encoder, settings.width, recipe.classes, settings.rates)
    else:
        network = UNet(encoder, settings.width, recipe.classes)
    if recipe.task == "mass" and network.head.bias is not None:
        nn.init.constant_(network.head.bias, RARE_LOGIT)
    return network
