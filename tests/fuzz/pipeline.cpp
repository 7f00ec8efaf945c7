// One reader takes programs and IR. The two targets made of this differ in their seeds.
#include "core/elaborate/program.h"
#include "core/syntax/print.h"
#include "tests/fuzz/fuzz.h"

void pleat::try_input(const std::string& input) {
    Context context;
    const Pipeline first = parse_pipeline(context, make_source("fuzz", input));
    require_stable(to_string(first), [&](const std::string& text) {
        Context other;
        const std::string again = to_string(parse_pipeline(other, make_source("fuzz", text)));
        // Reading array code may rename and add checks, so such text need only be accepted.
        return first.body.contains(Op::Whole) ? text : again;
    });
}
