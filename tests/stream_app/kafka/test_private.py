"""An override that its base class no longer has is never called, and nothing else would say so."""

import inspect

import pytest
from aiokafka.consumer import fetcher

from stream_app.kafka.private import clients, records
from stream_app.worker import faust_app

OVERRIDES = {
    clients.Admin: "_send_request",
    clients._Coordinator: "_send_req",
    clients._Connection: "send close _handle_frame",
    records._PartitionPieces: "_unpack_records",
    faust_app._Thread: "_create_worker_consumer _fetch_records on_partitions_revoked on_thread_started "
    "on_start on_thread_stop on_partitions_assigned",
    faust_app.BatchConsumer: "getmany on_partitions_revoked on_partitions_assigned perform_seek wait_empty "
    "on_buffer_full verify_all_partitions_active _new_consumer_thread _to_message "
    "_filter_committable_offsets _commit_offsets",
    faust_app._Producer: "_new_producer",
    faust_app.BatchApp: "on_stop on_first_start _new_transport",
}


@pytest.mark.parametrize("subclass", OVERRIDES)
def test_each_override_still_has_a_method_with_its_parameters_to_replace(subclass):
    for name in OVERRIDES[subclass].split():
        ours, theirs = vars(subclass)[name], getattr(subclass.__base__, name)
        assert list(inspect.signature(ours).parameters) == list(inspect.signature(theirs).parameters), name


def test_the_fetcher_still_unpacks_with_the_classes_that_are_replaced():
    assert {"PartitionRecords", "MemoryRecords"} <= set(fetcher.Fetcher._proc_fetch_request.__code__.co_names)
