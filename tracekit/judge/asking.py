"""Puts a question to whichever judge the user chose: an endpoint, a client, or an agent that answers files."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, Self

from tracekit.judge import files
from tracekit.judge.budget import Budget
from tracekit.judge.clients import CLIENTS, OTHER_JUDGES, Client
from tracekit.judge.endpoint import Endpoint
from tracekit.judge.questions import BYTES_PER_TOKEN, Question
from tracekit.judge.replies import Failure, Reply, object_in
from tracekit.judge.settings import Judge
from tracekit.model import Usage
from tracekit.secrets.masking import MASK, mask
from tracekit.store import statement
from tracekit.support.wording import plural
from tracekit.workspace import Workspace

Progress = Callable[[str], None]  # is told of each request before it goes out

_PAUSES = (1.0, 4.0)  # seconds before each further try
_MAX_WAIT = 60
_UNANSWERED = "no answer has been read yet (--judge-answers)"
_MAX_FAILURES = 3  # questions in a row, after which an endpoint or a client is left alone
_MIN_KEY = 8  # a shorter one is a local server's stand-in, such as "none", and an everyday word


@dataclass
class Planned:
    """A question that a dry run would have sent."""

    run_id: str | None
    to: str
    instructions: str
    data: str
    input_tokens: int  # an estimate: bytes / 4
    input_usd: float | None
    max_usd: float | None  # with a token for each byte, and the longest answer


@dataclass
class Gap:
    """A question that got no answer."""

    run_id: str | None
    question: str
    reason: str


@dataclass
class Receipt:
    """What one job asked and spent."""

    dry_run: bool
    cap_usd: float
    requests: int = 0  # sent, failed ones included
    answered: int = 0
    input_tokens: int = 0  # as the endpoint or the client reported them
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # at list prices; None once a model has no known price
    uncounted_requests: int = 0  # perhaps billed, with no usage reported; the cap counts each at its greatest cost
    errors: list[str] = field(default_factory=list)  # faults that the user has to put right
    discarded: list[str] = field(default_factory=list)  # each item that was malformed or misquoted, and why
    gaps: list[Gap] = field(default_factory=list)
    planned: list[Planned] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # of questions, as written
    written: int = 0  # the questions in them
    written_tokens: int = 0  # of those questions without their instructions, as bytes / 4

    def remarks(self) -> list[str]:
        """What is left undone, one line for each reason that is neither among the errors nor in the files."""
        reasons = Counter(gap.reason for gap in self.gaps if not (self.files and gap.reason == _UNANSWERED))
        for reason in [reason for reason in reasons if any(reason in error for error in self.errors)]:
            del reasons[reason]
        return [f"Left unjudged, {plural(count, 'question')}: {reason}." for reason, count in reasons.items()]


class Answer(NamedTuple):
    value: dict[str, Any]
    judged_by: str
    place: str  # where it came from, for a message


class _Route(NamedTuple):
    name: str
    model: str | None
    send: Callable[[Question], Reply]


class Asker:
    """Trouble with the judge gives a gap on the receipt, never an exception. Questions are written on leaving."""

    def __init__(self, workspace: Workspace, judge: Judge, progress: Progress = lambda _: None) -> None:
        self.judge, self._workspace, self._progress = judge, workspace, progress
        self._key = judge.key()
        self._budget = Budget(judge, workspace.prices)
        self.receipt = Receipt(judge.dry_run, self._budget.max_usd)
        self._filed, self.receipt.errors = files.read_answers(Path(judge.answers)) if judge.answers else ({}, [])
        self._endpoint = Endpoint(judge, self._key) if judge.url and not judge.dry_run else None
        self._clients = {made_by: client(judge) for made_by, client in CLIENTS.items()}
        self._stopped: dict[str, str] = {}  # why, by route
        self._failures = 0
        self._open: list[Question] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._endpoint:
            self._endpoint.close()
        if self.judge.questions is not None and error is None:
            self.receipt.written = len(self._open)
            self.receipt.written_tokens = sum(len(question.data.encode()) for question in self._open) // BYTES_PER_TOKEN
            self.receipt.files = list(map(str, files.write_questions(Path(self.judge.questions), self._open)))
        if self._filed and error is None:
            first, count = next(iter(self._filed.values())).place, len(self._filed)
            self._workspace.note(f"Answers whose id is of no question here: {count:,}. The first is at {first}.")

    def without_key(self, text: str) -> str:
        """The judge's own key need not be key-shaped."""
        return text.replace(self._key, MASK) if self._key and len(self._key) >= _MIN_KEY else text

    def filed(self, prefix: str) -> list[str]:
        """The ids of the answers from files that nobody has taken yet."""
        return [name for name in self._filed if name.startswith(prefix)]

    def take(self, name: str) -> Answer:
        place, value = self._filed.pop(name)
        return Answer(value, self.judge.model or "an agent", place)

    def ask(self, question: Question) -> Answer | None:
        if question.id in self._filed:
            return self.take(question.id)
        try:
            if self.judge.uses_files:
                self._open.append(question)
                raise Failure(_UNANSWERED)
            route = self._route(question)
            if self.judge.dry_run:
                self._plan(route, question)
                return None
            reply = self._send(route, question)
            if reply.cut_short:
                raise Failure(f"the answer was cut off at {self.judge.answer_limit:,} tokens (--judge-answer-tokens)")
            if (value := object_in(self.without_key(reply.text))) is None:
                raise Failure("the answer was not the JSON asked for")
        except Failure as failure:
            self.leave(question.run_id, question.id, failure.reason, is_error=failure.set_up)
            return None
        return Answer(value, route.model or route.name, f"Question {question.id}")

    def leave(self, run_id: str | None, question: str, reason: str, *, is_error: bool = False) -> None:
        self.receipt.gaps.append(Gap(run_id, question, reason))
        if is_error and (error := f"The judge could not be asked: {reason}.") not in self.receipt.errors:
            self.receipt.errors.append(error)

    @cached_property
    def _makers(self) -> dict[str, tuple[str, str | None]]:
        if not self._workspace.folder.db.exists():
            return {}
        with self._workspace.read() as store:
            return {run_id: (client, model) for run_id, client, model in store.table(statement("judge_makers")).rows}

    def _route(self, question: Question) -> _Route:
        """A client is asked for the run's own model, so that the text goes only to a provider that has seen it."""
        judge = self.judge
        if judge.url:
            return _Route("the endpoint", judge.model, self._to_endpoint)
        made_by, model = self._makers.get(question.run_id or "", (None, None))
        client = self._clients.get(made_by or "")
        if judge.client:
            chosen = next(client for client in self._clients.values() if client.name == judge.client)
            model = model if chosen is client and chosen.own_models.search(model or "") else None
            return self._to_client(chosen, judge.model or model)
        if client is None:
            whose = f"a run of {made_by} has no client that can be asked" if made_by else "no client is known for this"
            raise Failure(f"{whose}. Choose one with --judge-client, {OTHER_JUDGES}", set_up=True)
        if not judge.model and model and not client.own_models.search(model):
            raise Failure(
                f"{model} made this run, and {client.title} may now use another provider. To ask it all the same, "
                f"name a model with --judge-model. Or {OTHER_JUDGES}",
                set_up=True,
            )
        return self._to_client(client, judge.model or model)

    def _to_endpoint(self, question: Question) -> Reply:
        assert self._endpoint, "a dry run sends nothing"
        return self._endpoint.send(question)

    def _to_client(self, client: Client, model: str | None) -> _Route:
        return _Route(client.title, model, partial(client.send, model=model, usd_left=self._budget.usd_left))

    def _plan(self, route: _Route, question: Question) -> None:
        tokens = -(-question.size // BYTES_PER_TOKEN)
        least, most = (self._budget.cost(route.model, u) for u in (Usage(tokens), self._budget.worst_case(question)))
        to = f"{route.model} through {route.name}" if route.model else route.name
        planned = Planned(question.run_id, to, question.instructions, question.data, tokens, least, most)
        self.receipt.planned.append(planned)

    def _send(self, route: _Route, question: Question) -> Reply:
        pauses, who = list(_PAUSES), f"{route.name} {route.model}"
        while True:
            if reason := self._stopped.get(who) or self._budget.obstacle(route.model, question):
                raise Failure(self._stopped.setdefault(who, reason))
            self.receipt.requests += 1
            self._progress(f"Asking {route.model or route.name}: request {self.receipt.requests:,}")
            try:
                reply = route.send(question)
            except Failure as failure:
                if failure.may_be_billed:
                    self._charge(route, question, None)
                is_hopeless = failure.set_up or (failure.wait or 0) > _MAX_WAIT
                if is_hopeless or not failure.passing or not pauses:
                    self._failures += 1
                    if is_hopeless or self._failures >= _MAX_FAILURES:
                        self._stopped[who] = failure.reason
                    raise
                pause = pauses.pop(0)
                time.sleep(pause if failure.wait is None else failure.wait)
            else:
                self._failures = 0
                self._charge(route, question, reply.usage)
                return reply

    def _charge(self, route: _Route, question: Question, usage: Usage | None) -> None:
        self._budget.charge(route.model, usage or self._budget.worst_case(question))
        receipt = self.receipt
        if usage is None:
            receipt.uncounted_requests += 1
            return
        receipt.input_tokens += usage.prompt
        receipt.output_tokens += usage.output
        usd = self._budget.cost(route.model, usage)
        receipt.cost_usd = None if usd is None or receipt.cost_usd is None else round(receipt.cost_usd + usd, 10)


def ask(
    workspace: Workspace,
    judge: Judge,
    instructions: str,
    text: str,
    *,
    run_id: str | None = None,
    schema: dict[str, Any] | None = None,
    progress: Progress = lambda _: None,
) -> tuple[Answer | None, Receipt]:
    """One question of the caller's own, whose answer is a JSON object. Nothing is kept.

    With neither a URL, a client nor files chosen, the client that made `run_id` is asked. The answer is None after a
    dry run, after the question was written to a file, and after a failure: the receipt says which.
    """
    with Asker(workspace, judge, progress) as asker:
        text = mask(asker.without_key(text.encode(errors="replace").decode()))
        name = "q-" + sha256(f"{instructions}\n{text}".encode()).hexdigest()[:10]
        if answer := asker.ask(Question(name, instructions, text, run_id, schema)):
            answer.value.pop("id", None)
            asker.receipt.answered += 1
    return answer, asker.receipt
