"""Reflection and health, so that grpcurl needs no copy of the proto files."""

from collections.abc import Iterator
from importlib import resources
from typing import Any

import grpc
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

ADMIN = "orbweave.v1.Admin"


def _findable(request: Any) -> Any:
    """protobuf's pool cannot find a method or a field by name, so ask for the service or message that has it."""
    if request.file_containing_symbol.startswith("orbweave.v1."):
        request.file_containing_symbol = ".".join(request.file_containing_symbol.split(".")[:3])
    return request


class _Commented(reflection.ReflectionServicer):  # type: ignore[misc]
    """Generated modules drop comments; this answers with a descriptor that has them."""

    def ServerReflectionInfo(self, requests: Iterator[Any], context: object) -> Iterator[Any]:
        [admin] = FileDescriptorSet.FromString((resources.files("crawler.wire") / "admin.binpb").read_bytes()).file
        for response in super().ServerReflectionInfo(map(_findable, requests), context):
            files = response.file_descriptor_response.file_descriptor_proto
            for index, file in enumerate(files):
                if FileDescriptorProto.FromString(file).name == admin.name:
                    files[index] = admin.SerializeToString()
            yield response


def add_discovery(server: grpc.Server) -> None:
    checker = health.HealthServicer()
    checker.set(ADMIN, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checker, server)
    names = [ADMIN, health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection_pb2_grpc.add_ServerReflectionServicer_to_server(_Commented(names), server)
