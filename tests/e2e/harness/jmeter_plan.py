"""Builds the XML of JMeter plans. An element is text: itself, then the tree of its children."""

from xml.sax.saxutils import escape, quoteattr


def prop(name, value):
    if isinstance(value, list):
        items = "".join(item(entry) for entry in value)
        return f"<collectionProp name={quoteattr(name)}>{items}</collectionProp>"
    if isinstance(value, dict):
        inner = "".join(prop(*pair) for pair in value.items() if pair[0] != "name")
        return f"<elementProp name={quoteattr(value.get('name', name))}>{inner}</elementProp>"
    if isinstance(value, bool):
        return f"<boolProp name={quoteattr(name)}>{str(value).lower()}</boolProp>"
    text = escape(str(value), {"\r": "&#13;"})
    return f"<stringProp name={quoteattr(name)}>{text}</stringProp>"


def item(entry):
    return prop("", entry)


def prefixed(prefix, values):
    return {f"{prefix}.{name}": value for name, value in values.items()}


def element(kind, label="", props=None, *children, enabled=True, gui=""):
    body = "".join(prop(*pair) for pair in (props or {}).items())
    return (
        f'<{kind} guiclass="{gui}" testclass="{kind}" testname={quoteattr(label)} '
        f'enabled="{str(enabled).lower()}">{body}</{kind}>\n'
        f'<hashTree>\n{"".join(children)}</hashTree>\n'
    )


def arguments(pairs, encode=True):
    """A pair may have a content type as its third item."""
    keys = "Argument.name", "Argument.value", "HTTPArgument.content_type"
    return {
        "Arguments.arguments": [
            dict(zip(keys, pair)) | {"HTTPArgument.always_encode": encode} for pair in pairs
        ]
    }


def user_variables(**values):
    return element("Arguments", "Variables", arguments(values.items()))


def plan(*children, variables=None, **props):
    props = prefixed("TestPlan", props)
    props["TestPlan.user_defined_variables"] = arguments((variables or {}).items())
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<jmeterTestPlan version="1.2">\n<hashTree>\n'
        f'{element("TestPlan", "Plan", props, *children)}</hashTree>\n</jmeterTestPlan>\n'
    )


def group(*children, label="Users", kind="ThreadGroup", threads=1, loops=1, **props):
    props |= {"num_threads": threads, "main_controller": {"LoopController.loops": loops}}
    return element(kind, label, prefixed("ThreadGroup", props), *children)


def defaults(params=(), **props):
    props = prefixed("HTTPSampler", props) | {"HTTPsampler.Arguments": arguments(params)}
    return element("ConfigTestElement", "Defaults", props, gui="HttpDefaultsGui")


def server(target):
    return defaults(domain="127.0.0.1", port=target.port)


def http(
    path, *children, label=None, params=(), encode=True, body=None, files=(), enabled=True, **props
):
    props = {"path": path, "use_keepalive": True, "follow_redirects": True} | props
    if body is not None:
        props["postBodyRaw"], params, encode = True, [("", body)], False
    props = prefixed("HTTPSampler", props) | {
        "HTTPsampler.Arguments": arguments(params, encode),
        "HTTPsampler.Files": {"HTTPFileArgs.files": [prefixed("File", file) for file in files]},
    }
    return element("HTTPSamplerProxy", label or "Request", props, *children, enabled=enabled)


def headers(*pairs, **values):
    return element(
        "HeaderManager",
        "Headers",
        {
            "HeaderManager.headers": [
                {"Header.name": name.replace("_", "-"), "Header.value": value}
                for name, value in [*pairs, *values.items()]
            ]
        },
    )


def part(kind, *children, label=None, enabled=True, **props):
    """An element whose properties are all named after its kind."""
    return element(kind, label or kind, prefixed(kind, props), *children, enabled=enabled)


def csv(filename, **props):
    return element("CSVDataSet", "Data", {"filename": filename} | props)


def timer(delay, spread=None, kind="ConstantTimer"):
    return element(kind, "Timer", {"ConstantTimer.delay": delay, "RandomTimer.range": spread or ""})


def action(code, *children, **props):
    props = prefixed("ActionProcessor", {"action": code} | props)
    return element("TestAction", "Action", props, *children)


def assertion(label, test_type, *texts, field="response_data", **props):
    props = prefixed(
        "Assertion", {"test_type": test_type, "test_field": f"Assertion.{field}"} | props
    )
    return element("ResponseAssertion", label, props | {"Asserion.test_strings": list(texts)})


def json_assertion(path, expected=None, **props):
    props |= {"JSON_PATH": path, "JSONVALIDATION": bool(expected), "EXPECTED_VALUE": expected or ""}
    return element("JSONPathAssertion", "JSON", props)


def regex(name, pattern, number=1, template="$1$", scope="", variable="", **props):
    props |= {"refname": name, "regex": pattern, "match_number": number, "template": template}
    where = {"Sample.scope": scope, "Scope.variable": variable}
    return element("RegexExtractor", "Regex", prefixed("RegexExtractor", props) | where)


def json_path(name, path, number=1, default="none", **props):
    return part("JSONPostProcessor", referenceNames=name, jsonPathExprs=path, match_numbers=number,
                defaultValues=default, **props)


def only_if(condition, *children, expression=True, **props):
    return part("IfController", *children, condition=condition, useExpression=expression, **props)


def script(kind, text, language="groovy"):
    return element(kind, "Script", {"scriptLanguage": language, "script": text})


def user_parameters(names, *users, per_iteration=False):
    return part("UserParameters", names=names, thread_values=list(users),
                per_iteration=per_iteration)


def module(*path):
    return part("ModuleController", node_path=["Test Plan", "Plan", *path])
