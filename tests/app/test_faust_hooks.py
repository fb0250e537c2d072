"""Faust's and aiokafka's private hooks. An override of one that has moved is simply never called, so look for each."""

import ast
import asyncio
import inspect
from pathlib import Path

import faust
import mode
import pytest
from aiokafka import AIOKafkaConsumer
from faust.app import BootStrategy
from faust.transport.conductor import ConductorCompiler
from faust.transport.consumer import Consumer, ThreadDelegateConsumer
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread

import reelwatch_streams
from reelwatch_streams.app import faust_hooks
from reelwatch_streams.app.faust_hooks import EmbeddedApp, SteadyChannel

USED_BY = {
    "_crash": mode.Service,
    "_crashed": mode.Service,
    "_create_directories": faust.App,
    "_wait_for_table_recovery_completed": faust.app.base,
    "_new_transport": faust.App,
    "_committed_offset": Consumer,
    "_new_consumer_thread": ThreadDelegateConsumer,
    "_create_worker_consumer": AIOKafkaConsumerThread,
    "_fetch_max_wait_ms": AIOKafkaConsumer,
    "on_thread_stop": AIOKafkaConsumerThread,
    "on_buffer_full": ConductorCompiler,
    "wait_empty": faust.App,
    "unacked": faust.Stream,
    "enable_kafka": BootStrategy,
    "queue": faust.Channel,
}


def attributes_read(source):
    nodes = ast.walk(ast.parse(source))
    return {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)}


@pytest.mark.parametrize("hook", USED_BY)
def test_the_library_still_uses_the_hook(hook):
    assert hook in attributes_read(inspect.getsource(USED_BY[hook]))


def test_every_override_takes_the_arguments_of_what_it_overrides():
    classes = [one for one in vars(faust_hooks).values() if getattr(one, "__module__", "") == faust_hooks.__name__]
    overrides = [
        (method, getattr(super(one, one), name))
        for one in filter(inspect.isclass, classes)
        for name, method in vars(one).items()
        if name in USED_BY and inspect.isfunction(method)
    ]
    assert len(overrides) == 8
    for ours, theirs in overrides:
        assert list(inspect.signature(ours).parameters) == list(inspect.signature(theirs).parameters)
        assert inspect.iscoroutinefunction(ours) == inspect.iscoroutinefunction(theirs)


def test_every_private_hook_is_listed_and_only_the_adapter_uses_it():
    tree = ast.parse(inspect.getsource(faust_hooks))
    names = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    names |= {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    private = {name for name in names if name.startswith("_") and not name.startswith("__")}
    assert private <= USED_BY.keys()
    for path in Path(reelwatch_streams.__file__).parent.rglob("*.py"):
        assert path == Path(faust_hooks.__file__) or not private & attributes_read(path.read_text()), path


def test_a_steady_channel_keeps_its_values_through_a_rebalance():
    async def sizes():
        app = EmbeddedApp("test")
        app.flow_control.resume()
        channels = app.channel(), SteadyChannel(app)
        for channel in channels:
            await channel.queue.put("value")
        app.flow_control.clear()
        return [channel.queue.qsize() for channel in channels]

    assert asyncio.run(sizes()) == [0, 1]
