"""Many small models with random weights, from transformers and torch.nn, and inputs of several sizes."""

import torch
import transformers
from torch import nn

# The rules were written with the first group in view. The second is only ever measured.
STUDIED = """
    longformer whisper mixtral t5 bart deberta-v2 gpt_neox falcon bloom xlnet gemma2 qwen3_moe
    vit swin convnext mobilenet_v2 segformer dinov2 wav2vec2 wav2vec2-conformer encodec convbert mpnet
    nn.LSTM nn.GRU nn.LSTMCell nn.Transformer nn.Spectrogram
""".split()  # noqa: SIM905
UNSEEN = """
    albert electra roformer modernbert mobilebert squeezebert fnet nystromformer gptj opt phi3 olmoe
    starcoder2 codegen mpt granitemoe pegasus m2m_100 led beit poolformer regnet efficientnet pvt_v2
    focalnet cvt hubert wavlm sew data2vec-audio nn.RNN nn.GRUCell nn.TransformerDecoder nn.UNet nn.Video
""".split()  # noqa: SIM905

_SMALL = {
    2: "num_hidden_layers encoder_layers decoder_layers num_decoder_layers num_key_value_heads "
    "num_experts_per_tok num_conv_pos_embedding_groups",
    4: "num_attention_heads encoder_attention_heads decoder_attention_heads num_local_experts num_experts "
    "rotary_dim attention_window",
    8: "head_dim d_kv d_head num_conv_pos_embeddings num_mel_bins",
    32: "hidden_size embedding_size word_embed_proj_dim true_hidden_size intra_bottleneck_size",
    48: "intermediate_size encoder_ffn_dim decoder_ffn_dim d_ff d_inner ffn_dim moe_intermediate_size",
    300: "vocab_size",
    1: "pad_token_id bos_token_id eos_token_id decoder_start_token_id",
}
_STAGES = {"hidden_sizes": [8, 16, 24, 32], "depths": [1, 1, 1, 1]}
_OWN = {
    "whisper": {"max_source_positions": 10},
    "swin": {"embed_dim": 8, "depths": [2, 2], "num_heads": [2, 2], "window_size": 2},
    "segformer": _STAGES | {"num_attention_heads": [1, 2, 2, 4]},
    "pvt_v2": _STAGES | {"num_attention_heads": [1, 2, 2, 4]},
    "focalnet": _STAGES | {"embed_dim": 8},
    "cvt": {"embed_dim": [8, 12, 24], "depth": [1, 2, 3]},
    "efficientnet": {"width_coefficient": 0.25, "depth_coefficient": 0.25, "hidden_dim": 320},
    "mobilenet_v2": {"depth_multiplier": 0.25},
    "encodec": {"num_filters": 4, "codebook_size": 16, "codebook_dim": 32, "target_bandwidths": [0.6]},
    "convnext": _STAGES | {"num_stages": 4},
    "poolformer": _STAGES,
    "regnet": _STAGES | {"groups_width": 8},
}


def _config(name):
    default = transformers.AutoConfig.for_model(name)
    fields, aliases = default.to_dict(), default.attribute_map
    keys = ((aliases.get(key, key), size) for size, keys in _SMALL.items() for key in keys.split())
    options = {key: size for key, size in keys if isinstance(fields.get(key), int)}
    if "conv_dim" in fields:
        options["conv_dim"] = [8] * len(fields["conv_dim"])
    if "use_cache" in fields:
        options["use_cache"] = False
    return transformers.AutoConfig.for_model(name, **options | _OWN.get(name, {}))


class _OneInput(nn.Module):
    """`run(x, *parts)` as a module."""

    def __init__(self, run, *parts):
        super().__init__()
        self.run, self.parts = run, nn.ModuleList(parts)

    def forward(self, x):
        return self.run(x, *self.parts)


def _tokens(batch, length):
    return torch.randint(2, 50, (batch, length))


def _first_output(x, model, **options):
    return model(x, **options)[0]


def _of_transformers(name):
    model = transformers.AutoModel.from_config(_config(name))
    run, kind = _first_output, model.main_input_name
    if name == "whisper":
        run = lambda x, m: m(x.new_ones(x.shape[0], 8, 20).float(), decoder_input_ids=x)[0]  # noqa: E731
    elif model.config.is_encoder_decoder:
        run = lambda x, m: m(x, decoder_input_ids=x[:, 1:])[0]  # noqa: E731
    elif name in ("vit", "beit"):
        run = lambda x, m: m(x, interpolate_pos_encoding=True)[0]  # noqa: E731
    if kind == "pixel_values":
        inputs = [torch.randn(b, 3, h, w) for b, h, w in [(2, 96, 128), (3, 64, 192), (5, 160, 64)]]
    elif kind == "input_values":
        channels = (1,) if name == "encodec" else ()
        inputs = [torch.randn(b, *channels, n) for b, n in [(2, 3200), (3, 5120), (5, 7040)]]
    else:
        inputs = [_tokens(*size) for size in [(2, 12), (3, 20), (5, 28)]]
    return _OneInput(run, model), inputs


def _unet(x, down, up, head):
    low = down(x)
    return head(torch.cat([up(low), nn.functional.interpolate(low, size=x.shape[2:]), x], 1))


def _spectrogram(x, head):
    spectrum = torch.stft(x.flatten(1), 16, window=torch.hann_window(16), return_complex=True)
    return head(spectrum.abs().transpose(1, 2))


def _of_torch(name):
    def recurrent(x, layer, head):
        return head(layer(x)[0])

    def cell(x, layer, head):
        state = x.new_zeros(x.shape[0], 5)
        result = layer(x.mean(1), (state, state + 1) if name == "nn.LSTMCell" else state)
        return head(result[0] * result[1] if name == "nn.LSTMCell" else result)

    shapes = [(2, 12, 8), (3, 20, 8), (5, 28, 8)]
    if name in ("nn.LSTM", "nn.GRU", "nn.RNN"):
        layer = getattr(nn, name[3:])(8, 6, 2, batch_first=True, bidirectional=True)
        model = _OneInput(recurrent, layer, nn.Sequential(nn.LayerNorm(12), nn.Linear(12, 3)))
    elif name.endswith("Cell"):
        model = _OneInput(cell, getattr(nn, name[3:])(8, 5), nn.Linear(5, 3))
    elif name == "nn.Transformer":
        model = _OneInput(lambda x, m: m(x, x[:, 1:]), nn.Transformer(8, 2, 1, 1, 16, batch_first=True))
    elif name == "nn.TransformerDecoder":
        layer = nn.TransformerDecoderLayer(8, 2, 16, norm_first=True)
        model = _OneInput(lambda x, m: m(x, x[1:]), nn.TransformerDecoder(layer, 2))
    elif name == "nn.Spectrogram":
        model = _OneInput(_spectrogram, nn.Linear(9, 3))
    elif name == "nn.UNet":
        down = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.InstanceNorm2d(4), nn.PReLU(), nn.MaxPool2d(2))
        model = _OneInput(_unet, down, nn.ConvTranspose2d(4, 4, 2, 2), nn.Conv2d(11, 2, 1))
        shapes = [(2, 3, 8, 12), (3, 3, 16, 6), (5, 3, 10, 20)]
    else:
        layers = nn.Conv3d(3, 4, 3), nn.BatchNorm3d(4), nn.LocalResponseNorm(2), nn.LPPool3d(2, 2)
        model = _OneInput(lambda x, m: m(x), nn.Sequential(*layers, nn.AdaptiveAvgPool3d(2), nn.Flatten()))
        shapes = [(2, 3, 6, 8, 12), (3, 3, 9, 16, 6), (5, 3, 12, 10, 20)]
    return model, [torch.randn(shape) for shape in shapes]


def build(name):
    """The model, its dynamic axes, and sets of inputs, the first of which is the example."""
    torch.manual_seed(0)
    model, inputs = _of_torch(name) if name.startswith("nn.") else _of_transformers(name)
    varying = [axis for axis, size in enumerate(inputs[0].shape) if size != inputs[1].shape[axis]]
    return model.eval(), {"x": {axis: f"axis{axis}" for axis in varying}}, [(x,) for x in inputs]
