"""Small transformers models with random weights, and inputs of several sizes for them."""

import torch
import transformers

_TEXT = {"vocab_size": 50, "num_attention_heads": 4, "hidden_size": 32, "use_cache": False}
TEXT_AXES = {name: {0: "batch", 1: "sequence"} for name in ("ids", "mask")}
IMAGE_AXES = {"image": {0: "batch", 2: "height", 3: "width"}}
NAMES = ("BERT", "GPT-2", "Llama", "ResNet")


class _TextModel(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, ids, mask):
        return self.model(input_ids=ids, attention_mask=mask).last_hidden_state


class _ImageModel(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, image):
        return self.model(image).logits


def _text_inputs(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[0, -1] = 0
    return torch.randint(50, (batch, length)), mask


def build(name, attention="sdpa", layers=1):
    """The model, its dynamic axes, and sets of inputs, the first of which is the example."""
    torch.manual_seed(0)
    if name == "ResNet":
        config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[layers, layers])
        model = _ImageModel(transformers.ResNetForImageClassification(config))
        sizes = [(2, 3, 40, 56), (1, 3, 33, 90), (5, 3, 71, 17)]
        return model.eval(), IMAGE_AXES, [(torch.randn(size),) for size in sizes]
    options = _TEXT | {"num_hidden_layers": layers, "attn_implementation": attention}
    config = {
        "BERT": lambda: transformers.BertConfig(intermediate_size=48, **options),
        "GPT-2": lambda: transformers.GPT2Config(bos_token_id=0, eos_token_id=0, **options),
        "Llama": lambda: transformers.LlamaConfig(intermediate_size=48, num_key_value_heads=2, **options),
    }[name]()
    model = _TextModel(transformers.AutoModel.from_config(config))
    return model.eval(), TEXT_AXES, [_text_inputs(*size) for size in [(2, 7), (3, 5), (5, 11)]]
