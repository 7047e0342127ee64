"""The keys and values of kNN-LM as an artifact."""

from collections.abc import Sequence

import numpy as np

from rescind import token_collections
from rescind.findings import Change, Probe
from rescind.index import SENTINEL, version_of
from rescind.ledger import tokens
from rescind.platform import Platform
from rescind.revocation.scope import Scope


class TokenKeys:
    kind = "token key"
    method = (
        "Each engine dropped its copy. Their collection was rebuilt without them and their values, "
        "which had been sealed under their documents' keys, and the old one was dropped."
    )

    async def count(self, platform: Platform, scope: Scope) -> int:
        return await platform.ledger.run(tokens.count, scope.ids)

    async def erase(self, platform: Platform, scopes: Sequence[Scope]) -> None:
        await token_collections.sweep(platform)
        versions = [version for scope in scopes for version in scope.versions]
        for store in (await platform.ledger.run(tokens.stores)).values():
            doomed = {version.id for version in versions if version.datastore == store.datastore and version.chunks}
            mended, _ = await token_collections.mend(platform, store, doomed)
            for scope in scopes:
                if mended != store and store.datastore in scope.datastores:
                    scope.changes.append(
                        Change(what="Token collection", before=store.collection, after=mended.collection)
                    )

    async def verify(self, platform: Platform, scopes: Sequence[Scope]) -> list[list[Probe]]:
        found = [await platform.index.ids(name) for name in await token_collections.names(platform)]
        if not found:
            return [[] for _ in scopes]
        keyed, present = (await platform.ledger.run(tokens.stores)).keys(), version_of(np.concatenate(found))
        probes = [
            Probe(
                looked_at="The ids of their passages' blocks, in every collection of token keys",
                sought=len(scope.points),
                found=int(np.isin(present, scope.ids).sum()),
                control="a point kept there for the purpose",
                control_found=all(SENTINEL in ids for ids in found),
            )
            for scope in scopes
        ]
        return [
            [probe] if probe.found or (probe.sought and keyed & scope.datastores) else []
            for scope, probe in zip(scopes, probes, strict=True)
        ]
