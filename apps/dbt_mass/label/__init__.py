"""MONAI Label's tasks, datastore and routes: adapters over the workspace."""
