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
        case Op::Emit: {
            const auto [output, parts] = EmitOp::of(item);
            return fmt::format("{} = {}", output.name(), grouped(parts));
        }
        case Op::AddInto:
        case Op::PutInto: {
            const auto [array, indices, amount] = AddInto::of(item);
            return fmt::format("{}[{}] {} {}", value(array), listed(indices),
                               info(item.op()).spelling, value(amount));
        }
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
        case Op::Whole: return value(variable_of(term));
        case Op::Lambda:
            return fmt::format("|{}| {}", listed(names_made_by(term)), value(body_of(term)));
        case Op::Body: {
            const Body body = Body::of(term);
            return body.items.empty() && !body.results.empty() ? grouped(body.results)
                                                               : braced(term);
        }
        case Op::Length: {
            const auto [array, dimension] = Length::of(term);
            return fmt::format("length({})",
                               value(dimension.is_constant(0) ? array : row(array, dimension)));
        }
        case Op::Slice: {
            const auto [array, dimension, range] = Slice::of(term);
            return subscripted(array, dimension, text(range));
        }
        case Op::At: {
            const auto [array, dimension, index] = At::of(term);
            return subscripted(array, dimension, value(index));
        }
        case Op::With: {
            const auto [array, indices, given] = With::of(term);
            return fmt::format("{} with [{}] = {}", operand(array), listed(indices),
                               operand(given));
        }
        case Op::Branch: {
            const auto [condition, then, otherwise] = Branch::of(term);
            return fmt::format("if {} {} else {}", value(condition), braced(then),
                               braced(otherwise));
        }
        case Op::Repeat: {
            const auto [function, initial, range] = Repeat::of(term);
            return fmt::format("loop {} = {} for {} in {} {}",
                               grouped(names_made_by(function).subspan(1)), grouped(initial),
                               value(first_parameter(term)), text(range),
                               braced(body_of(function)));
        }
        case Op::Sweep: {
            const auto [function, width] = SweepOp::of(term);
            return fmt::format("sweep {} in 0..{} {}", value(first_parameter(term)), value(width),
                               braced(body_of(function)));
        }
        case Op::Hist:
        case Op::Binned: {
            const auto [function, neutral, values, bins, index] = Binned::of(term);
            return call(term, std::array{function, neutral.list, bins, index, values.list});
        }
        case Op::Kept: {
            const auto [condition, values] = Kept::of(term);
            return fmt::format("kept({}, {})", value(condition), grouped(values));
        }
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
        return terms.size() == 1 ? value(terms.front()) : "(" + listed(terms) + ")";
    }

    std::string call(Term term, Terms arguments) {
        const std::string_view name =
            term.is(Op::Higher) ? term.name()
                                : (term.is(Op::Apply) ? "apply" : info(term.op()).spelling);
        if (term.is(Op::Apply) && function_of(term).is(Op::Var))
            return fmt::format("{}({})", function_of(term).name(), listed(arguments.subspan(1)));
        return fmt::format("{}({})", name, listed(arguments));
    }

    std::string operand(Term term) {
        const bool is_open = term.is(Op::With) || term.is(Op::Branch) || term.is(Op::Repeat);
        return is_open ? "(" + value(term) + ")" : value(term);
    }

    std::string text(Range range) { return value(range.begin) + ".." + value(range.end); }

    std::string subscripted(Term array, Term dimension, const std::string& subscript) {
        std::string text = operand(array) + "[";
        for (int64_t d = 0; d < dimension.payload(); d++)
            text += fmt::format("0..{}, ", value(shape_of(array)[d]));
        return text + subscript + "]";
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
        const auto [binders, operation] = Bind::of(item);
        Values named;
        std::string counts;
        for (size_t i = 0; i < binders.size(); i++) {
            if (is_count(operation, i)) {
                counts += indent() + fmt::format("let {} = length({})", binders[i].name(),
                                                 value(named.back()));
            } else {
                named.push_back(binders[i]);
            }
        }
        // Among stages a plain `let` is substituted, and the read would be made at each use.
        const bool is_plain_read =
            depth_ == 1 && !is_array_op(operation.op()) && operation.reads_memory();
        if (is_plain_read)
            return fmt::format("let {} = {{ {} }}", grouped(named), value(operation));
        return (named.empty() ? "" : fmt::format("let {} = ", grouped(named))) + value(operation) +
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
