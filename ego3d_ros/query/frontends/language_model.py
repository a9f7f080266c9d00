"""A language model writes the query for what the grammar refuses."""

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.vlm import Prompt, Vlm
from ego3d_ros.query import ir
from ego3d_ros.query.frontends.english import Reading
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.ir_json import query_schema, query_to_json, read_query


def plan_with_model(
    text: str, known: Lexicon, previous: ir.Query | None, vlm: Vlm, deadline: Deadline
) -> Reading | None:
    """Return the model's query, or `None` if it wrote none that can be run."""
    prompt = Prompt(
        instruction='Turn a question to a robot into a query in JSON.',
        text=text,
        schema=query_schema(),
        max_tokens=300,
        needs_judgement=True,
        agent=known.asker,
    )
    try:
        query = read_query(vlm.generate(prompt, deadline), known.calendar.zone)
    except InputError:
        return None
    notice = Notice(NoticeCode.VLM_PLAN, f'I understood this as {query_to_json(query)}.')
    return None if isinstance(query, ir.Describe | ir.Baseline) else Reading(query, (notice,))
