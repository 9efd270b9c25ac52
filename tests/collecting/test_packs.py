from bundlekit.files.text import PACK_BYTES, PACK_FILES, in_packs


def pack_sizes(sizes):
    packs = list(in_packs(range(len(sizes)), sizes))
    assert [file for pack in packs for file in pack] == list(range(len(sizes)))
    return [len(pack) for pack in packs]


def test_the_last_packs_are_smaller():
    assert pack_sizes([PACK_BYTES // 8] * 32) == [8, 8, 8, 4, 2, 2]


def test_a_file_larger_than_a_pack_is_one_by_itself():
    assert pack_sizes([1, 3 * PACK_BYTES, 1, 1]) == [1, 1, 2]


def test_tiny_files_are_packed_by_their_number():
    assert pack_sizes([100] * (PACK_FILES + 1)) == [PACK_FILES, 1]
