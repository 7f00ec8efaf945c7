#include <fmt/format.h>

#include "core/ir/pipeline.h"
#include "core/syntax/print.h"

namespace pleat {
namespace {

template <typename Items, typename Show>
std::string joined(const Items& items, Show show) {
    std::string text;
    for (const auto& item : items) text += (text.empty() ? "" : ", ") + show(item);
    return text;
}

std::string value_text(Term value) {
    return expression_text(value);
}
std::string values_text(Terms values) {
    return joined(values, value_text);
}

std::string range_text(Range range) {
    return value_text(range.begin) + ".." + value_text(range.end);
}

std::string type_text(Term array) {
    const std::string parts = joined(array.context().parts(array.type().element()),
                                     [](Elem elem) { return std::string(name_of(elem)); });
    return array.elem() == Elem::Tuple ? "(" + parts + ")" : parts;
}

std::string call_text(std::string_view name, Terms arguments) {
    return arguments.empty() ? std::string(name)
                             : fmt::format("{}({})", name, values_text(arguments));
}

std::string attributes_text(Term attributes) {
    if (attributes.is(Op::Var)) return " " + value_text(attributes);
    std::string text;
    for (const Term each : attributes.operands()) {
        text += " " + call_text(attribute_table[each.payload()].name, each.operands());
    }
    return text;
}

std::string extern_text(Term call) {
    return fmt::format("{}({})", call.name(), joined(call.operands(), [](Term argument) {
                           if (argument.is(Op::FlatWindow))
                               return call_text("window", argument.operands());
                           if (!argument.is(Op::Window)) return value_text(argument);
                           return fmt::format("{}[{}]", argument[0].name(),
                                              joined(window_region(argument), range_text));
                       }));
}

std::string define_text(const Define& define) {
    const std::string head =
        fmt::format("{}[{}]", define.array.name(), values_text(define.coordinates));
    if (!define.value.is(Op::Extern)) return head + " = " + value_text(define.value);
    return fmt::format("extern {}: {} = {}", head, type_text(define.array),
                       extern_text(define.value));
}

// The statement up to its block, if it has one.
std::string head_text(Term statement) {
    const Terms operands = statement.operands();
    switch (statement.op()) {
    case Op::Let: return fmt::format("let {} = {}", statement[0].name(), value_text(statement[1]));
    case Op::For:
        return fmt::format("for {} in {}{}", statement[0].name(),
                           range_text(Loop::of(statement).range), attributes_text(statement[3]));
    case Op::If: return "if " + value_text(statement[0]);
    case Op::Check:
        return fmt::format("check {}, {}{}{}", value_text(statement[0]),
                           quoted_text(statement.name()), operands.size() > 1 ? ", " : "",
                           values_text(operands.subspan(1)));
    case Op::Define: return define_text(Define::of(statement));
    case Op::Realize:
        return fmt::format("realize {}: {}[{}]{}", statement[0].name(), type_text(statement[0]),
                           joined(Realize::of(statement).region, range_text),
                           attributes_text(statement[2]));
    case Op::Allocate:
        return fmt::format("allocate {}: {}[{}]{}", statement[0].name(), type_text(statement[0]),
                           values_text(statement[1].operands()), attributes_text(statement[2]));
    case Op::Produce: {
        const Produce produce = Produce::of(statement);
        size_t dimension = 0;
        return fmt::format(
            "produce {}[{}]", produce.array.name(), joined(produce.region, [&](Range range) {
                return range_text(produce.variables[dimension++]) + " = " + range_text(range);
            }));
    }
    case Op::Consume: return fmt::format("consume {}", statement[0].name());
    case Op::Provide:
        return fmt::format("{}[{}] = {}", statement[0].name(), values_text(statement[1].operands()),
                           value_text(statement[2]));
    case Op::Store: return call_text("store", operands);
    case Op::Prefetch: return "prefetch " + value_text(statement[0]);
    case Op::Substitute:
        return call_text("substitute", std::array{statement[2], statement[0], statement[1]});
    case Op::Atomic: return "atomic";
    case Op::Checked: return "checked";
    case Op::Semaphore:
        return fmt::format("semaphore {} = {}", statement[0].name(), value_text(statement[1]));
    case Op::Acquire:
        return fmt::format("acquire {}, {}", statement[0].name(), value_text(statement[1]));
    case Op::Release:
        return fmt::format("release({}, {})", statement[0].name(), value_text(statement[1]));
    case Op::Extern: return "extern " + extern_text(statement);
    default: return value_text(statement);
    }
}

class StatementPrinter {
public:
    std::string out;

    // `is_last` says that nothing follows in the enclosing block, so a `let` needs no braces.
    void write(Term statement, bool is_last = true) {
        while (statement.is(Op::Let) && is_last) {
            line(head_text(statement));
            statement = statement.last();
        }
        if (statement.is(Op::Define) && Define::of(statement).is_update())
            statement = statement.last();
        if (is_array_op(statement.op())) {
            line(array_text(statement, depth_));
        } else if (statement.is(Op::Block)) {
            for (size_t i = 0; i < statement.arity(); i++)
                write(statement[i], is_last && i + 1 == statement.arity());
        } else if (statement.is(Op::Let)) {
            write_braced("{", statement);
        } else if (statement.is(Op::If)) {
            write_braced(head_text(statement) + " {", statement[1]);
            if (!is_nothing(statement[2])) write_further("else", statement[2]);
        } else if (statement.is(Op::Fork)) {
            write_braced("fork {", statement[0]);
            write_further("and", statement[1]);
        } else if (statement.arity() > 0 && is_statement(statement.last()) &&
                   !statement.is(Op::Define) && !statement.is(Op::Substitute)) {
            write_braced(head_text(statement) + " {", statement.last());
        } else {
            line(head_text(statement));
        }
    }

    void write_braced(const std::string& opening, Term body) {
        line(opening);
        depth_++;
        write(body);
        depth_--;
        line("}");
    }

private:
    // Another block, which opens on the line that closed the last.
    void write_further(std::string_view word, Term body) {
        out.erase(out.rfind('\n', out.size() - 2) + 1);
        write_braced(fmt::format("}} {} {{", word), body);
    }

    void line(const std::string& text) {
        out.append(size_t{4} * std::min(depth_, deepest_indented), ' ');
        out += text + "\n";
    }

    int depth_ = 0;
};

std::string parameter_text(const Parameter& parameter) {
    const std::string text =
        fmt::format("{}: {}", parameter.variable.name(), type_text(parameter.variable));
    return parameter.variable.type().is_array() ? text + "[" + values_text(parameter.shape) + "]"
                                                : text;
}

std::string schedule_text(const std::vector<Directive>& schedule) {
    std::string text;
    std::string last_head;
    for (const Directive& each : schedule) {
        std::string head(each.stage.name());
        if (each.definition >= 0) head += fmt::format("({})", each.definition);
        if (head != last_head) text += "\n    " + head + ":";
        last_head = head;
        text += " " + call_text(each.name, each.arguments);
    }
    return text.empty() ? "" : "schedule {" + text + "\n}\n";
}

}  // namespace

std::string quoted_text(std::string_view text) {
    std::string out = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\') out += '\\';
        out += c == '\n' ? ' ' : c;
    }
    return out + '"';
}

std::string to_string(Term term) {
    if (is_array_op(term.op()) && !is_statement(term)) return array_text(term);
    if (!is_statement(term)) return expression_text(term, Annotate::Variables);
    StatementPrinter printer;
    printer.write(term);
    return printer.out;
}

std::string to_string(const Pipeline& pipeline) {
    StatementPrinter printer;
    const std::string level =
        pipeline.level == Level::Arrays ? "" : fmt::format(" at {}", name_of(pipeline.level));
    printer.write_braced(fmt::format("pipeline {}({}) -> ({}){} {{", pipeline.name,
                                     joined(pipeline.inputs, parameter_text),
                                     joined(pipeline.outputs, parameter_text), level),
                         pipeline.body);
    return printer.out + schedule_text(pipeline.schedule);
}

}  // namespace pleat
