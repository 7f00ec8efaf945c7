// One reader takes programs and IR. The two targets made of this differ in their seeds.
#include "core/syntax/print.h"
#include "core/syntax/program.h"
#include "tests/fuzz/fuzz.h"

void pleat::try_input(const std::string& input) {
    const auto reprint = [](const std::string& text) {
        Context context;
        return to_string(parse_pipeline(context, make_source("fuzz", text)));
    };
    require_stable(reprint(input), reprint);
}
