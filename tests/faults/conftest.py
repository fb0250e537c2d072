from tests.app.conftest import channel_one, cluster, demo_catalog, no_settings_from_outside, start

__all__ = ["channel_one", "cluster", "demo_catalog", "no_settings_from_outside", "start"]
