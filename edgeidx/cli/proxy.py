import argparse
import logging
import resource
import signal
from contextlib import closing

from edgeidx.config.settings import Config
from edgeidx.transport.proxy import Proxy


def run(arguments: argparse.Namespace, config: Config) -> None:
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    # Each room and each subscriber takes a descriptor, and the usual soft limit is 1,024.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with closing(Proxy(config, arguments.rooms)) as proxy:
        signal.signal(signal.SIGTERM, proxy.stop)
        logging.info("rooms connect to %s, and subscribers to %s", arguments.rooms, config.publish.endpoint)
        proxy.run()
