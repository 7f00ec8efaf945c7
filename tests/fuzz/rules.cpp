#include "rulegen/emit/dialect_matchers.h"
#include "rulegen/emit/dialect_page.h"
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
    const DialectBook book = read_with_dialects(context, files);
    reference_page(book);
    emit_matchers(book.native, files, "fuzz", Interface::Public);
    emit_dialect_matchers(book, "fuzz");
}
