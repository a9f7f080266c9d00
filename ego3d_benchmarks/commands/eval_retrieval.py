"""`ego3d eval retrieval`."""

from pathlib import Path
from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import eval_app
from ego3d_ros.cli import options


@eval_app.command('retrieval')
def eval_retrieval(
    root: Annotated[
        Path | None, typer.Argument(help="MA-EgoQA's folder, for real text; else it is generated.")
    ] = None,
    episodes: Annotated[int, typer.Option(min=1)] = 170_000,
    queries: Annotated[int, typer.Option(min=1)] = 30,
    seed: Annotated[int, typer.Option(min=0, help='Seeds what is generated.')] = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Time lexical retrieval beside rank-bm25. At the default size that takes about 2 GB."""
    import json

    from ego3d_benchmarks.accuracy.ma_egoqa_data import caption_lines, read_items
    from ego3d_benchmarks.figures import print_figures
    from ego3d_benchmarks.speed.retrieval_speed import generated_texts, measure
    from ego3d_ros.cli.progress import track

    if root:
        texts = [json.loads(line)['text'] for line in caption_lines(root)]
        items = read_items(root)
        asked = [items[index * len(items) // queries].text for index in range(queries)]
    else:
        texts = generated_texts(seed, min(episodes, 20_000), 60)
        asked = generated_texts(seed + 1, queries, 12)
    print_figures(measure(texts, asked, episodes, track), as_json=as_json)
