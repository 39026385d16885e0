"""Saves a new format's workflow: `python -m tests.stored.save_workflow`.

It is the last format's workflow, with a node for each new widget, as this release saves it.
It refuses to replace a released format's file.
"""

import base64
import io
import os
import pickle
from xml.etree import ElementTree

from Orange.base import Model
from Orange.data import Table
from orangecanvas.utils import name_lookup

from tests.stored.save_models import FOLDER, FORMAT_VERSION
from tests.workflows import registry, run_workflow

LAST = FOLDER.with_name(f"format-{FORMAT_VERSION - 1}") / "every-widget.ows"


def add_new_widgets(workflow):
    """Each gets the file's data and the saved rules, on its first inputs that take them."""
    scheme = workflow.scheme
    present = {node.description.name for node in scheme.nodes}
    new = (each for each in registry().widgets("EVD Rules") if each.name not in present)
    for place, description in enumerate(new):
        node = scheme.new_node(description, position=(700, 40 + 90 * place))
        scheme.widget_for_node(node)
        for kind, title, output in (Table, "File", "Data"), (Model, "Saved rules", "Model"):
            source = workflow.node(title)
            takes = (
                each
                for each in node.input_channels()
                if any(issubclass(name_lookup(name), kind) for name in each.types)
            )
            if channel := next(takes, None):
                scheme.new_link(source, source.output_channel(output), node, channel)
    workflow.settle()


def portable(saved):
    """Orange's own nodes keep their old settings, which hold no path of this machine.

    They go on loading the old models, which the saved selections and edits refer to.
    """
    old = {each.get("node_id"): each for each in ElementTree.parse(LAST).iter("properties")}
    for each in saved.iter("properties"):
        if (own := old.get(each.get("node_id"))) is not None and own.get("format") == "pickle":
            settings = pickle.loads(base64.b64decode(own.text))
            for path in settings["recent_paths"]:
                if path.prefix == "basedir" and not path.relpath.startswith(".."):
                    path.relpath = f"../{LAST.parent.name}/{path.relpath}"
            each.set("format", "pickle")
            each.text = base64.encodebytes(pickle.dumps(settings, 4)).decode()
    return saved


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with run_workflow(LAST) as workflow:
        add_new_widgets(workflow)
        assert not workflow.errors(), workflow.errors()
        workflow.scheme.sync_node_properties()
        workflow.scheme.save_to(stream := io.BytesIO(), pretty=True, pickle_fallback=True)
    with open(FOLDER / LAST.name, "xb") as file:
        saved = ElementTree.ElementTree(ElementTree.fromstring(stream.getvalue()))
        portable(saved).write(file, encoding="utf-8", xml_declaration=True)
