"""Takes an onnx_ir.Model to the core, without reading its weights."""

from __future__ import annotations

import os

import onnx_ir as ir
from onnx import ModelProto, TensorProto
from onnx_ir import serde

from ._core import Settings
from ._core import shape_inference as core
from ._messages import is_large

# A tensor that is left out has this metadata, with its number among those.
_TICKET = "onnx_light.ticket"
# Reading any other kind of tensor may mean computing it, or fetching it from a device.
_IN_MEMORY = ir.Tensor, ir.StringTensor, ir.PackedTensor
_LARGEST_COMPUTED = 256


class Encoder:
    """Serializes what the core's writer leaves to Python."""

    def __init__(self) -> None:
        self._left_out: list[ir.TensorProtocol | None] = []
        # That of the first external tensor that has one. The core reads the small ones in it.
        self.folder = ""

    def initializer(self, value: ir.Value) -> bytes | None:
        if (tensor := value.const_value) is not None:
            return self.tensor(tensor)
        if value.dtype is None or value.shape is None or not value.shape.is_static():
            return None
        header = TensorProto(data_type=value.dtype, dims=value.shape.numpy(), data_location="EXTERNAL")
        return self._leave_out(None, header)

    def tensor(self, tensor: ir.TensorProtocol) -> bytes:
        kind = type(tensor)
        if kind is serde.TensorProtoTensor:
            message = tensor.raw
            if not is_large(message):
                return message.SerializeToString()  # type: ignore[no-any-return]
            return self._leave_out(tensor, TensorProto(data_type=message.data_type, dims=message.dims))
        header = TensorProto(data_type=tensor.dtype, dims=tensor.shape.dims)  # type: ignore[arg-type]
        if issubclass(kind, ir.ExternalTensor):
            self._locate(tensor, header)  # type: ignore[arg-type]
        elif not (is_large(header) if kind in _IN_MEMORY else tensor.size > _LARGEST_COMPUTED):
            try:
                _add_data(tensor, header)
                return header.SerializeToString()
            except Exception:  # it has no data, as torch's fake tensors do; their errors share no base
                header.data_location = TensorProto.EXTERNAL
        return self._leave_out(tensor, header)

    def value_type(self, type_: ir.TypeProtocol, shape: ir.Shape | None) -> bytes:
        message = serde.serialize_type(type_)
        if shape is not None:
            serde.serialize_shape_into(message, shape)
        return message.SerializeToString()

    def attribute(self, attribute: ir.Attr) -> bytes:
        return serde.serialize_attribute(attribute).SerializeToString()

    def _locate(self, tensor: ir.ExternalTensor, header: TensorProto) -> None:
        header.data_location = TensorProto.EXTERNAL
        folder = os.fspath(tensor.base_dir)
        self.folder = self.folder or folder
        if folder and folder == self.folder and tensor.valid():
            header.external_data.add(key="location", value=os.fspath(tensor.location))
            header.external_data.add(key="offset", value=str(tensor.offset or 0))

    def _leave_out(self, tensor: ir.TensorProtocol | None, header: TensorProto) -> bytes:
        header.metadata_props.add(key=_TICKET, value=str(len(self._left_out)))
        self._left_out.append(tensor)
        return header.SerializeToString()

    def original(
        self, tensor: ir.TensorProtocol, namesake: ir.TensorProtocol | None = None
    ) -> ir.TensorProtocol | None:
        """The object that a tensor from the core stands for: that of its ticket, its namesake or itself."""
        if (ticket := tensor.metadata_props.get(_TICKET)) is not None:
            return self._left_out[int(ticket)]
        # The simplifier may give a new constant the name of one that it has dropped.
        if namesake is not None:
            sent = serde.deserialize_tensor(TensorProto.FromString(self.tensor(namesake)))
            if _TICKET not in sent.metadata_props and _contents(sent) == _contents(tensor):
                return namesake
        return tensor

    def complete(self, batch: ModelProto) -> None:
        """Gives their data to the tensors of a model that computes constants."""
        attributes = (attribute.t for node in batch.graph.node for attribute in node.attribute)
        for message in *batch.graph.initializer, *attributes:
            for entry in message.metadata_props:
                if entry.key == _TICKET and (tensor := self._left_out[int(entry.value)]) is not None:
                    _add_data(tensor, message)


def _contents(tensor: ir.TensorProtocol) -> tuple[object, ...]:
    data = list(tensor.string_data()) if isinstance(tensor, ir.StringTensor) else tensor.tobytes()
    return tensor.dtype, tensor.shape, data


def _add_data(tensor: ir.TensorProtocol, header: TensorProto) -> None:
    if isinstance(tensor, ir.StringTensor):
        header.string_data.extend(tensor.string_data())
    else:
        header.raw_data = tensor.tobytes()


class Encoded:
    """A serialized model, and the objects that its tickets stand for."""

    def __init__(self, model: ir.Model) -> None:
        if not isinstance(model, ir.Model):
            raise TypeError(f"expected an onnx_ir.Model, not {type(model).__name__}")
        self.encoder = Encoder()
        self.content, self.graphs, self.nodes = core.serialize_ir(model, self.encoder)

    def locating(self, settings: Settings) -> Settings:
        """The settings, with the place of the external tensors."""
        folder = self.encoder.folder
        return settings.replace(model_path=os.path.join(folder, "model")) if folder else settings
