"""A target's base image in the engine: its system layer or vendor's image, and its torch."""

from dataclasses import dataclass

from buildtool.build import stage
from buildtool.build.engine_build import EngineBuild
from buildtool.build.render import base_dockerfile
from buildtool.build.system import Systems
from buildtool.clients.engine import Engine
from buildtool.core.files import sha256_file, sha256_json
from buildtool.fetch.python import python_key
from buildtool.fetch.wheels import Fetcher
from buildtool.model import layout
from buildtool.model.image import Image
from buildtool.model.plan import Plan, base_image

# The fewest bytes of wheels, besides the largest wheel, for which a second layer pays.
_WORTH_A_LAYER = 200_000_000


@dataclass(frozen=True, kw_only=True)
class BaseImages:
    """The Dockerfile builder's cells stand on these images, and kernels are compiled on them."""

    engine: Engine
    fetcher: Fetcher
    systems: Systems

    def find(self, plan: Plan) -> Image | None:
        """Return the plan's base image if the engine has it and it is up to date."""
        system = self.systems.find(plan.target)
        if system is None:
            return None
        return self._build_of(plan).find_current(_inputs(plan, system), system)

    def provide(self, plan: Plan) -> Image:
        """Return the plan's base image, which is built if need be."""
        system = self.systems.provide(plan.target)
        inputs = _inputs(plan, system)
        build = self._build_of(plan)
        with build.context() as context:
            current = build.find_current(inputs, system)
            if current:
                return current
            stage.stage_base(plan, self.fetcher, context, in_halves=self._gains_by_halves(plan))
            labels = {layout.INPUTS_LABEL: inputs}
            if plan.target.is_vendor:
                labels |= {layout.ORIGIN_LABEL: "vendor", layout.SYSTEM_BASE_LABEL: system.name}
                arguments = {"BASE": system.name}
            else:
                arguments = {"SYSTEM": system.name}
            # A base's steps are seldom reused, and Podman would hash its wheels to look them up.
            return build.run(context, arguments, labels, keeps_steps=False)

    def _gains_by_halves(self, plan: Plan) -> bool:
        """Say whether the base builds faster with its wheels in two layers than in one.

        Docker packs new layers in parallel, each on one core. Podman packs one after another.
        """
        sizes = [wheel.size for wheel in plan.base.packages]
        return self.engine.kind == "docker" and sum(sizes) - max(sizes, default=0) > _WORTH_A_LAYER

    def _build_of(self, plan: Plan) -> EngineBuild:
        name = base_image(plan.target)
        return EngineBuild(engine=self.engine, fetcher=self.fetcher, plan=plan, name=name)


def _inputs(plan: Plan, system: Image) -> str:
    files = [package.sha256 for package in (*plan.base.tools, *plan.base.packages)]
    if plan.base.conda:
        files.append(python_key(plan.base.conda))
    script = stage.VENDOR_SCRIPT if plan.target.is_vendor else stage.LAUNCHERS_SCRIPT
    return sha256_json([system.key, base_dockerfile(plan.target), files, sha256_file(script)])
