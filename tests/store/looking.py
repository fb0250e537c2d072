"""Looking into a catalog."""

from rocksdict import Rdict

from reelwatch.store import keys


def searchable(catalog):
    """How many blocks of each reference a search would go through."""
    catalog.refresh()
    clusters = catalog.clusters()
    serials = [serial for part in clusters.shards for serial in part.shard.serials[part.alive]]
    ids = [clusters.owners[serial].reference.id for serial in serials]
    return {id: ids.count(id) for id in ids}


def stored(catalog, prefix):
    database = Rdict(str(catalog.path / keys.DATABASE), keys.options())
    try:
        return [key for key, _ in keys.scan(database, prefix)]
    finally:
        database.close()
