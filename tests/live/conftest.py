from tests.app.conftest import cluster, demo_catalog, no_settings_from_outside, start

__all__ = ["cluster", "demo_catalog", "no_settings_from_outside", "start"]
