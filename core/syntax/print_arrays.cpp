#include <fmt/format.h>

#include "core/ir/arrays.h"
#include "core/syntax/print.h"

namespace pleat {
namespace {

class ArrayPrinter {
public:
    explicit ArrayPrinter(int depth) : depth_(depth) {}

    std::string item(Term item) {
        switch (item.op()) {
        case Op::Bind: return binding_text(item);
        case Op::Emit:
            return fmt::format("{} = {}", item[0].name(), grouped(item.operands().subspan(1)));
        case Op::AddInto:
            return fmt::format("{}[{}] += {}", value(item[0]), listed(item[1].operands()),
                               value(item[2]));
        default: {
            std::string text = to_string(item);
            text.pop_back();
            return text;
        }
        }
    }

    std::string value(Term term) {
        const Terms operands = term.operands();
        switch (term.op()) {
        case Op::List: return grouped(operands);
        case Op::Whole: return value(term[0]);
        case Op::Lambda: return fmt::format("|{}| {}", listed(term[0].operands()), value(term[1]));
        case Op::Body:
            return term.arity() == 1 && term[0].arity() > 0 ? value(term[0]) : braced(term);
        case Op::Length:
            return term[1].is_constant(0) ? call(term, operands.first(1))
                                          : fmt::format("length({})", value(row(term[0], term[1])));
        case Op::Slice:
        case Op::At: return subscript_text(term);
        case Op::With:
            return fmt::format("{} with [{}] = {}", operand(term[0]), listed(term[1].operands()),
                               operand(term[2]));
        case Op::Branch: {
            const std::string then = braced(term[1]);
            return fmt::format("if {} {} else {}", value(term[0]), then, braced(term[2]));
        }
        case Op::Repeat: {
            const Terms parameters = term[0][0].operands();
            return fmt::format("loop {} = {} for {} in {}..{} {}", grouped(parameters.subspan(1)),
                               value(term[1]), value(parameters[0]), value(term[2]), value(term[3]),
                               braced(term[0][1]));
        }
        case Op::Sweep:
            return fmt::format("sweep {} in 0..{} {}", value(term[0][0]), value(term[1]),
                               braced(term[0][1]));
        case Op::Hist:
        case Op::Binned: return call(term, std::array{term[0], term[1], term[3], term[4], term[2]});
        case Op::Kept:
            return call(term, std::array{term[0], list(term.context(), operands.subspan(1))});
        default: return is_array_op(term.op()) ? call(term, operands) : expression_text(term);
        }
    }

private:
    std::string indent() const {
        return "\n" + std::string(size_t{4} * std::min(depth_, deepest_indented), ' ');
    }

    std::string listed(Terms terms) {
        std::string text;
        for (const Term each : terms) text += (text.empty() ? "" : ", ") + value(each);
        return text;
    }

    std::string grouped(Terms terms) {
        return terms.size() == 1 ? value(terms[0]) : "(" + listed(terms) + ")";
    }

    std::string call(Term term, Terms arguments) {
        const std::string_view name =
            term.is(Op::Higher) ? term.name()
                                : (term.is(Op::Apply) ? "apply" : info(term.op()).spelling);
        if (term.is(Op::Apply) && term[0].is(Op::Var))
            return fmt::format("{}({})", term[0].name(), listed(arguments.subspan(1)));
        return fmt::format("{}({})", name, listed(arguments));
    }

    std::string operand(Term term) {
        const bool is_open = term.is(Op::With) || term.is(Op::Branch) || term.is(Op::Repeat);
        return is_open ? "(" + value(term) + ")" : value(term);
    }

    std::string subscript_text(Term view) {
        std::string text = operand(view[0]) + "[";
        for (int64_t d = 0; d < view[1].payload(); d++)
            text += fmt::format("0..{}, ", value(shape_of(view[0])[d]));
        return text + value(view[2]) + (view.is(Op::Slice) ? ".." + value(view[3]) : "") + "]";
    }

    std::string braced(Term term) {
        const Body body = Body::of(term);
        std::string text = "{";
        depth_++;
        for (const Term each : body.items) text += indent() + item(each);
        if (!body.results.empty()) text += indent() + grouped(body.results);
        depth_--;
        return text + indent() + "}";
    }

    // A filter's count is no result in the text, so it is named afterwards.
    std::string binding_text(Term item) {
        Values named;
        std::string counts;
        for (size_t i = 0; i < item[0].arity(); i++) {
            if (is_count(item[1], i)) {
                counts += indent() + fmt::format("let {} = length({})", item[0][i].name(),
                                                 value(named.back()));
            } else {
                named.push_back(item[0][i]);
            }
        }
        return (named.empty() ? "" : fmt::format("let {} = ", grouped(named))) + value(item[1]) +
               counts;
    }

    int depth_;
};

}  // namespace

std::string array_text(Term term, int depth) {
    ArrayPrinter printer(depth);
    return is_statement(term) ? printer.item(term) : printer.value(term);
}

}  // namespace pleat
