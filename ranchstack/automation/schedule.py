"""Runs each stack as soon as those before it have finished, so that independent layers run in parallel."""

from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from graphlib import TopologicalSorter

from ranchstack.program.stacks import StackId

from .report import LayerReport


def run_in_order(
    before: Mapping[StackId, list[StackId]],
    work: Callable[[StackId, list[LayerReport]], LayerReport],
    on_interrupt: Callable[[], None],
    parallel: int,
) -> list[LayerReport]:
    """Run `work` on each key of `before`, with the reports of the stacks before it. Other stacks are not run."""
    graph = {stack: [other for other in others if other in before] for stack, others in before.items()}
    order = TopologicalSorter(graph)
    order.prepare()
    reports: dict[StackId, LayerReport] = {}
    running: set[Future[LayerReport]] = set()
    with ThreadPoolExecutor(parallel) as pool:
        try:
            while order.is_active():
                for stack in order.get_ready():
                    running.add(pool.submit(work, stack, [reports[one] for one in graph[stack]]))
                try:
                    finished, running = wait(running, return_when=FIRST_COMPLETED)
                except KeyboardInterrupt:
                    on_interrupt()
                    continue
                for report in (future.result() for future in finished):
                    reports[report.stack] = report
                    order.done(report.stack)
        except KeyboardInterrupt:  # between two waits: the stacks that are running must stop all the same
            on_interrupt()
            raise
    return [reports[stack] for stack in before]
