#include <fmt/format.h>

#include "passes/analysis/full_loop.h"
#include "passes/passes.h"

namespace pleat {
namespace {

constexpr size_t most_statements = 20'000;

size_t statements_in(Term statement) {
    size_t count = 1;
    for (const Term each : statement.operands())
        count += is_statement(each) ? statements_in(each) : 0;
    return count;
}

}  // namespace

void unroll(Compilation& compilation) {
    const std::function<Term(Term)> visit = [&](Term statement) {
        const Loop loop = Loop::of(compilation.rewrite_inside(statement, Op::For, visit));
        if (!loop.has(Attribute::Unrolled) || loop.range.begin.reads_memory()) return loop.term();
        const int64_t count = loop.has(Attribute::Unrolled).operand().payload();
        if (statements_in(loop.body) * count > most_statements) {
            throw Error(compilation.pipeline.where,
                        fmt::format("unrolling '{}' would make more than {} statements",
                                    loop.variable.name(), most_statements),
                        "use a smaller factor");
        }
        return when_full(compilation, loop, count, [&] {
            std::vector<Term> copies(count);
            for (int64_t i = 0; i < count; i++)
                copies[i] = substitute(loop.body, loop.variable, loop.range.begin + i);
            return block(compilation.context(), copies);
        });
    };
    compilation.pipeline.body = compilation.rewrite(compilation.pipeline.body, Op::For, visit);
}

}  // namespace pleat
