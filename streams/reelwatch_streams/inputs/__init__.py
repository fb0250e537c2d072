"""What people write: policies, and manifests of videos."""
