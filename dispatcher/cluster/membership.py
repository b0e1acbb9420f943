"""A dispatcher's lease in etcd. No lease that it gives a pool outlasts that one, so it stops before it is replaced."""

import trio

from crawler.base.errors import Refusal
from crawler.base.logs import Trouble
from dispatcher.cluster.etcd import RENEW_S, Etcd
from dispatcher.regional.node import Node
from dispatcher.regional.peers import Peers


async def keep_licence(etcd: Etcd, node: Node, peers: Peers) -> None:
    trouble = Trouble("etcd")
    while True:
        try:
            until = await etcd.renew()
            held, live = await etcd.claim(f"members/{node.name}", node.ledger.incarnation.encode(), node.agreement)
            if "general" in live:
                peers.elected = live["general"].value.decode()
            if held:
                node.leases.licence_until = until
                node.changed()
                trouble.clear()
            else:
                trouble.note(f"another process holds the name {node.name}")
        except Refusal as refusal:
            trouble.note(refusal)
        await trio.sleep(RENEW_S)
