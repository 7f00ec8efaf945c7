// Written against the public headers alone, as a user's pass would be.
#include <pleat/pass.h>

#include <utility>

namespace pleat::ir {
namespace {

constexpr size_t most_statements = 20'000;

size_t statements_in(Stmt statement) {
    size_t count = 1;
    for (const Stmt child : statement.children()) count += statements_in(child);
    return count;
}

Stmt unrolled(Editor& editor, Loop loop) {
    const Attribute* request = loop.attributes.find(Attribute::Unrolled);
    if (request == nullptr) return loop;
    if (reads_memory(loop.range.begin)) {
        // The body may store to what the range read.
        const Expr first = editor.fresh(std::string(loop.variable.name()) + ".first");
        const Expr begin = std::exchange(loop.range.begin, first);
        return Let{first, begin, unrolled(editor, std::move(loop))};
    }
    const int64_t count = request->arguments.front().value().value();
    if (statements_in(loop.body) * count > most_statements) {
        editor.fail("unrolling '" + std::string(loop.variable.name()) + "' would make more than " +
                        std::to_string(most_statements) + " statements",
                    {}, "use a smaller factor");
    }
    const auto copies = [&] {
        Block all{std::vector<Stmt>(count)};
        for (int64_t i = 0; i < count; i++)
            all.statements[i] = substitute(loop.body, loop.variable, loop.range.begin + i);
        return all;
    };
    const Expr is_full = loop.range.end == loop.range.begin + count;
    if (editor.known(is_full)) return copies();
    // Where it has another number of iterations, it stays a loop.
    loop.attributes = {{Attribute::Tail}};
    if (editor.known(!is_full)) return loop;
    return If{is_full, copies(), loop};
}

}  // namespace

Stmt unroll(Editor& editor, Stmt body) {
    return editor.bottom_up<Loop>(body,
                                  [&](Loop loop) { return unrolled(editor, std::move(loop)); });
}

}  // namespace pleat::ir
