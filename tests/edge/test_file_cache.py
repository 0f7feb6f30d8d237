from skill_reinject.edge.file_cache import FileCache


def test_any_number_of_files_is_loaded_once_and_the_unused_are_let_go():
    loaded = []
    cache, paths = FileCache(loaded.append, stamp=len), [str(n) for n in range(5_000)]
    for _ in range(3):
        for path in paths:
            cache.get(path)
        cache.sweep()
    assert loaded == paths
    cache.get("0")
    cache.sweep()
    cache.get("0")
    cache.get("1")
    assert loaded == [*paths, "1"]
