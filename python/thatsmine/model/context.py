"""The llama.cpp context that a model's engine computes in."""

from thatsmine import _core
from thatsmine.errors import InputError
from thatsmine.model.devices import Gpu
from thatsmine.model.library import llama_cpp, take_error, take_log
from thatsmine.model.loading import MAX_PROMPT_TOKENS, LoadedFile, load_error
from thatsmine.model.source import Computation

# Tokens and sequences in a batch. Attention scans the cells in use, rounded up to 256, so on a CPU
# a batch that leaves room for the cached prefix is 2-5% faster than one of 256, and no slower than
# one of 128. A GPU needs more to be kept busy.
_CPU_BATCH = 192, 96
_GPU_BATCH = 2048, 256
_CPU_BATCH_LOGITS = 2**23  # llama.cpp holds them twice, and a row can be a megabyte
_RECURRENT_SEQUENCES = 9  # each holds a whole state, of tens of megabytes in a large model


def start_engine(
    file: LoadedFile, threads: int, gpus: list[Gpu], gpu_layers: int
) -> tuple[_core.Engine, Computation]:
    model = file.pointer
    if llama_cpp.llama_model_has_encoder(model) or llama_cpp.llama_model_is_diffusion(model):
        raise _not_generative(file)
    longest = min(llama_cpp.llama_model_n_ctx_train(model), MAX_PROMPT_TOKENS)
    if longest < 1:
        raise load_error(file.path, f"its context length is {longest}")
    recurrent = llama_cpp.llama_model_is_recurrent(model) or llama_cpp.llama_model_is_hybrid(model)
    batch_tokens, sequences = _GPU_BATCH if gpus else _CPU_BATCH
    if not gpus:
        vocabulary_size = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))
        sequences = min(sequences, max(2, _CPU_BATCH_LOGITS // vocabulary_size))

    params = llama_cpp.llama_context_default_params()
    params.n_ctx = longest + batch_tokens
    params.n_batch = params.n_ubatch = batch_tokens
    params.n_seq_max = params.n_outputs_max = _RECURRENT_SEQUENCES if recurrent else sequences
    params.n_threads = params.n_threads_batch = threads
    params.type_k = params.type_v = llama_cpp.GGML_TYPE_F16
    params.kv_unified = True
    params.swa_full = True  # keeps what has left a sliding window, for prompts that branch off
    take_error()
    take_log()
    context = llama_cpp.llama_init_from_model(model, params)
    if not context:
        raise load_error(file.path, take_error())
    engine = _core.Engine(file.core, context, longest, rewinds=not recurrent)
    if (
        llama_cpp.llama_pooling_type(context) != llama_cpp.LLAMA_POOLING_TYPE_NONE
        or not llama_cpp.llama_get_causal_attn(context)
        or not llama_cpp.llama_get_memory(context)
    ):
        raise _not_generative(file)
    return engine, Computation(
        engine="llama-cpp-python",
        version=llama_cpp.__version__,
        backend=", ".join(f"{gpu.name} ({gpu.description})" for gpu in gpus) or "CPU",
        gpu_layers=min(gpu_layers, file.layers()),
        threads=threads,
        flash_attention="Flash Attention enabled" in take_log(),
        cache_type="F16",
        batch_tokens=llama_cpp.llama_n_ubatch(context),
        batch_sequences=llama_cpp.llama_n_seq_max(context),
    )


def _not_generative(file: LoadedFile) -> InputError:
    return InputError(
        f"{file.path} is an embedding, encoder or diffusion model; give one that writes text a "
        "token at a time."
    )
