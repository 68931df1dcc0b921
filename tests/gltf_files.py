"""Writes small glTF files for tests."""

import base64
import json
import struct

import cv2
import numpy as np

QUAD_POSITIONS = np.float32([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
QUAD_UV = np.float32([[0, 1], [1, 1], [1, 0], [0, 0]])
QUAD_INDICES = np.uint16([0, 1, 2, 0, 2, 3])
RED, GREEN, BLUE, WHITE = [255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]
QUADRANTS = np.uint8([[RED, GREEN], [BLUE, WHITE]]).repeat(16, axis=0).repeat(16, axis=1)
"""An image whose top-left quadrant is red."""

_COMPONENT_TYPES = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}


def encode_png(pixels):
    return cv2.imencode(".png", np.dstack([pixels[..., 2::-1], pixels[..., 3:]]))[1].tobytes()


def encode_ktx2(pixels):
    """Return a UASTC file in which each 4 x 4 block of the RGB `pixels` has the colour of its first pixel."""
    solid_colour_mode, mode_bit_count = 0x17, 5
    blocks = b"".join(
        (solid_colour_mode | int.from_bytes(bytes([*colour, 255]), "little") << mode_bit_count).to_bytes(16, "little")
        for colour in pixels[::4, ::4].reshape(-1, 3).tolist()
    )
    uastc_model, bt709_primaries, srgb_transfer = 166, 1, 2
    descriptor = struct.pack(
        "<IIHH4B4B8B", 44, 0, 2, 40, uastc_model, bt709_primaries, srgb_transfer, 0, 3, 3, 0, 0, 16, *[0] * 7
    )
    descriptor += struct.pack("<HBB4xII", 0, 127, 0, 0, 2**32 - 1)
    descriptor_offset, level_offset = 104, 160
    header = b"\xabKTX 20\xbb\r\n\x1a\n" + struct.pack("<9I", 0, 1, *pixels.shape[1::-1], 0, 0, 1, 1, 0)
    index = struct.pack("<4I5Q", descriptor_offset, len(descriptor), 0, 0, 0, 0, level_offset, len(blocks), len(blocks))
    return (header + index + descriptor).ljust(level_offset, b"\0") + blocks


class GltfFile:
    def __init__(self):
        self.root = {"asset": {"version": "2.0"}}
        self.binary = b""

    def append_entry(self, collection, **properties):
        entries = self.root.setdefault(collection, [])
        entries.append(properties)
        return len(entries) - 1

    def append_view(self, data, **properties):
        offset, self.binary = len(self.binary), self.binary + data + bytes(-len(data) % 4)
        return self.append_entry("bufferViews", buffer=0, byteOffset=offset, byteLength=len(data), **properties)

    def append_accessor(self, values, **properties):
        element_type = {1: "SCALAR", 16: "MAT4"}.get(values[0].size, f"VEC{values[0].size}")
        layout = {"componentType": _COMPONENT_TYPES[values.dtype.name], "type": element_type, "count": len(values)}
        return self.append_entry("accessors", bufferView=self.append_view(values.tobytes()), **layout, **properties)

    def append_texture(self, pixels, **sampler):
        image = self.append_entry("images", bufferView=self.append_view(encode_png(pixels)))
        return {"index": self.append_entry("textures", source=image, sampler=self.append_entry("samplers", **sampler))}

    def append_quad(self, material=None, node=None, **attributes):
        """Add a node with a unit square that faces +Z, and return its primitive. `attributes` are arrays or indices."""
        arrays = {"POSITION": QUAD_POSITIONS, "TEXCOORD_0": QUAD_UV} | attributes
        accessors = {
            name: each if isinstance(each, int) else self.append_accessor(each) for name, each in arrays.items()
        }
        primitive = {"attributes": accessors, "indices": self.append_accessor(QUAD_INDICES)}
        if material is not None:
            primitive["material"] = self.append_entry("materials", **material)
        self.append_entry("nodes", mesh=self.append_entry("meshes", primitives=[primitive]), **node or {})
        return primitive

    def write_glb(self, path):
        text = json.dumps(self.root | {"buffers": [{"byteLength": len(self.binary)}]}).encode()
        text += b" " * (-len(text) % 4)
        chunks = (
            struct.pack("<I", len(text)) + b"JSON" + text + struct.pack("<I", len(self.binary)) + b"BIN\0" + self.binary
        )
        path.write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(chunks)) + chunks)
        return path

    def write_gltf(self, path, buffer_uri=None):
        uri = buffer_uri or "data:application/octet-stream;base64," + base64.b64encode(self.binary).decode()
        path.write_text(json.dumps(self.root | {"buffers": [{"byteLength": len(self.binary), "uri": uri}]}), "utf-8")
        return path
