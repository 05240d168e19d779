import yaml

from tests.process import ROOT


def test_docker_fills_the_replicas_models_volume_from_one_container_only():
    services = yaml.safe_load((ROOT / "examples/replicas/compose.yaml").read_text())["services"]
    mounts = [mount for service in services.values() if "build" in service for mount in service["volumes"]]
    filling = [mount for mount in mounts if isinstance(mount, str) or not mount["volume"]["nocopy"]]
    assert len(mounts) > 1
    assert filling == ["models:/models"]
