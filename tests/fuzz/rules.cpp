#include "rulegen/emit/emit.h"
#include "rulegen/emit/layout.h"
#include "tests/fuzz/fuzz.h"

void pleat::try_input(const std::string& input) {
    const auto layout = [](const std::string& text) {
        return formatted(make_source("fuzz", text));
    };
    require_stable(layout(input), layout);
    Context context;
    const std::vector<SourcePtr> files{make_source("fuzz", input)};
    const RuleBook book = read_rules(context, files);
    reference_page(book);
    emit_matchers(book, files, "fuzz", Interface::Public);
}
