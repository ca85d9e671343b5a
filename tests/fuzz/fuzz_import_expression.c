/* Any text, in each place of a plan that has a syntax of its own. */
#include <stdint.h>

#include "tests/fuzz/import_fixture.h"

#define PROPERTY(name) "<stringProp name='" name "'>@</stringProp>"
#define ARGUMENTS                                                                                  \
    "<collectionProp name='Arguments.arguments'><elementProp>" PROPERTY("Argument.name")           \
        PROPERTY("Argument.value") "</elementProp></collectionProp>"

/* clang-format off */
static const char plan[] =
    "<jmeterTestPlan><hashTree><TestPlan>" ARGUMENTS "</TestPlan><hashTree>"
    "<ThreadGroup testname='@'><intProp name='ThreadGroup.num_threads'>1</intProp>"
    "<intProp name='LoopController.loops'>1</intProp>" PROPERTY("ThreadGroup.ramp_time")
    "</ThreadGroup><hashTree>"
    "<ConstantTimer>" PROPERTY("ConstantTimer.delay") "</ConstantTimer><hashTree/>"
    "<RandomVariableConfig>" PROPERTY("outputFormat") PROPERTY("maximumValue")
    "</RandomVariableConfig><hashTree/>"
    "<JSR223Sampler>" PROPERTY("script") "</JSR223Sampler><hashTree/>"
    "<WhileController>" PROPERTY("WhileController.condition") "</WhileController><hashTree>"
    "<HTTPSamplerProxy>" PROPERTY("HTTPSampler.domain") PROPERTY("HTTPSampler.port")
    "</HTTPSamplerProxy><hashTree/></hashTree>"
    "<IfController testname='@'>" PROPERTY("IfController.condition") "</IfController><hashTree>"
    "<HTTPSamplerProxy testname='@'>" PROPERTY("HTTPSampler.path") ARGUMENTS "</HTTPSamplerProxy>"
    "<hashTree><JSONPathAssertion>" PROPERTY("JSON_PATH") "</JSONPathAssertion><hashTree/>"
    "</hashTree></hashTree></hashTree></hashTree></hashTree></jmeterTestPlan>";
/* clang-format on */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_utf8_make_valid((const char *)data, (gssize)size);
    g_autofree char *escaped = g_markup_escape_text(text, -1);
    g_autoptr(GString) xml = g_string_new(plan);
    g_string_replace(xml, "@", escaped, 0);
    import_and_check((view_t){xml->str, xml->len});
    return 0;
}
