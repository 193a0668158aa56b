"""Arrays are DLPack capsules, and `fields` holds a call's arguments by the names in fields.h."""

_Counts = tuple[int, int, int, int]  # the fields of gsyrk_counts, in order

VERSION: str
MAX_GRAM_SIDE: int
MAX_SOLVE_SIDE: int
MAX_EIGH_SIDE: int
MAX_RESPONSES: int
MAX_PAGE_BYTES: int

def layout(array: object, /) -> tuple[int, int, tuple[int, ...] | None] | None: ...
def signature(
    names: tuple[str, ...],
    arguments: tuple[object, ...],
    keywords: dict[str, object],
    exporters: object,
    /,
) -> tuple[bytes, dict[str, object]] | None: ...
def is_outer_only(operation: str, option: str, /) -> bool: ...
def find_asymmetry(
    base: object, side: int, given_as: int, real: int, /
) -> tuple[int, int] | None: ...
def xla_handlers() -> dict[str, object]: ...
def create(cuda: bool, ordinal: int, threads: int, kernel: int, scratch: int, /) -> object: ...
def gram(context: object, stream: int, check: bool, fields: dict[str, object], /) -> _Counts: ...
def solve(context: object, stream: int, check: bool, fields: dict[str, object], /) -> _Counts: ...
def eigh(context: object, stream: int, check: bool, fields: dict[str, object], /) -> _Counts: ...
def backward(
    context: object, stream: int, check: bool, fields: dict[str, object], /
) -> _Counts: ...
def gemm(context: object, stream: int, check: bool, fields: dict[str, object], /) -> _Counts: ...

# ALS. An array, a trainer and a server are each an address, and 0 stands for no array.
_Config = tuple[bool, int, int]  # whether it is a GPU, its ordinal, and the threads
_Ratings = tuple[int, int, int, int]  # the count of rows; their offsets, indices and values
_Settings = tuple[int, int, int, int, float, float, float, float, int, int]  # gs_als_settings

MAX_TOP: int

def check_settings(settings: _Settings, /) -> None: ...
def transpose(ratings: _Ratings, out: _Ratings, threads: int, /) -> None: ...
def judge(wanted: _Ratings, loss: int, lists: int, top: int, /) -> tuple[float, float]: ...

# Returns the trainer, alpha, ridge, bias_ridge and the mean.
def open_trainer(
    settings: _Settings,
    config: _Config,
    by_user: _Ratings,
    by_item: _Ratings,
    memory: int,
    stop_flag: int,
    /,
) -> tuple[int, float, float, float, float]: ...
def close_trainer(trainer: int, /) -> None: ...

# None after a stop; else the loss, recall, NDCG, RMSE, the best epoch, and if patience is over.
def epoch(trainer: int, /) -> tuple[float, float, float, float, int, bool] | None: ...
def transfer(
    trainer: int, writes: bool, best: bool, side: int, biases: bool, values: int, /
) -> None: ...
def open_server(config: _Config, items: int, dim: int, factors: int, biases: int, /) -> int: ...
def close_server(server: int, /) -> None: ...
def top(
    server: int,
    excluded: _Ratings,
    factors: int,
    biases: int,
    mean: float,
    top: int,
    items: int,
    scores: int,
    /,
) -> None: ...
def half_step(
    server: int, ratings: _Ratings, factors: int, biases: int, mean: float, settings: _Settings, /
) -> None: ...
