"""MONAI Label's app class, imported in the one way that works, and without its defaults."""

import sys
import warnings

import pydicom.uid

# pydicom-seg, which MONAI Label imports, wants a module that pydicom 3 has merged into another.
sys.modules.setdefault("pydicom._storage_sopclass_uids", pydicom.uid)

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # deprecations in packages that we do not call
    from monailabel.config import settings
    from monailabel.interfaces.app import MONAILabelApp

__all__ = ["MONAILabelApp"]

# These would otherwise come from the environment, or from a `.env` in the working folder.
settings.MONAI_LABEL_SESSIONS = settings.MONAI_LABEL_AUTO_UPDATE_SCORING = False
settings.MONAI_LABEL_TASKS_SCORING = settings.MONAI_LABEL_TASKS_BATCH_INFER = False
settings.MONAI_LABEL_TASKS_TRAIN = settings.MONAI_LABEL_TASKS_STRATEGY = True
settings.MONAI_LABEL_INFER_CONCURRENCY = -1
