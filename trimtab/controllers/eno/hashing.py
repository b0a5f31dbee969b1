"""The hash by which Eno breaks ties."""


def fnv1(text: str) -> int:
    """FNV-1, in 64 bits."""
    value = 0xCBF29CE484222325
    for byte in text.encode():
        value = (value * 0x100000001B3 & 0xFFFFFFFFFFFFFFFF) ^ byte
    return value
