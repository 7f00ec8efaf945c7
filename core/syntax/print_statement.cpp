#include <fmt/format.h>

#include "core/ir/versions.h"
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
        text += " " + call_text(info(kind_of(each)).name, each.operands());
    }
    return text;
}

std::string extern_text(Term call) {
    return fmt::format("{}({})", call.name(), joined(call.operands(), [](Term argument) {
                           if (argument.is(Op::FlatWindow))
                               return call_text("window", argument.operands());
                           if (!argument.is(Op::Window)) return value_text(argument);
                           return fmt::format("{}[{}]", array_of(argument).name(),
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
    switch (statement.op()) {
    case Op::Let:
    case Op::Semaphore: {
        const Term value =
            statement.is(Op::Let) ? Let::of(statement).value : Semaphore::of(statement).permits;
        return fmt::format("{} {} = {}", info(statement.op()).spelling,
                           bound_variables(statement).front().name(), value_text(value));
    }
    case Op::For: {
        const Loop loop = Loop::of(statement);
        return fmt::format("for {} in {}{}", loop.variable.name(), range_text(loop.range),
                           attributes_text(loop.attributes));
    }
    case Op::If: return "if " + value_text(If::of(statement).condition);
    case Op::Check: {
        const Check check = Check::of(statement);
        return fmt::format("check {}, {}{}{}", value_text(check.condition),
                           quoted_text(statement.name()), check.values.empty() ? "" : ", ",
                           values_text(check.values));
    }
    case Op::Define: return define_text(Define::of(statement));
    case Op::Realize:
    case Op::Allocate:
        return fmt::format("{} {}: {}[{}]{}", info(statement.op()).spelling,
                           array_of(statement).name(), type_text(array_of(statement)),
                           statement.is(Op::Realize)
                               ? joined(Realize::of(statement).region, range_text)
                               : values_text(Allocate::of(statement).extents),
                           attributes_text(attributes_of(statement)));
    case Op::Produce: {
        const Produce produce = Produce::of(statement);
        size_t dimension = 0;
        return fmt::format(
            "produce {}[{}]", produce.array.name(), joined(produce.region, [&](Range range) {
                return range_text(produce.variables[dimension++]) + " = " + range_text(range);
            }));
    }
    case Op::Consume: return fmt::format("consume {}", array_of(statement).name());
    case Op::Provide: {
        const Provide provide = Provide::of(statement);
        return fmt::format("{}[{}] = {}", provide.array.name(), values_text(provide.coordinates),
                           value_text(provide.value));
    }
    case Op::Store: return call_text("store", statement.operands());
    case Op::Atomic: return "atomic";
    case Op::Checked: return "checked";
    case Op::Release: {
        const Release release = Release::of(statement);
        return fmt::format("release({}, {})", release.semaphore.name(),
                           value_text(release.permits));
    }
    case Op::Prefetch: return "prefetch " + value_text(Prefetch::of(statement).element);
    case Op::Substitute: {
        const auto [variable, value, body] = Substitute::of(statement);
        return call_text("substitute", std::array{body, variable, value});
    }
    case Op::Acquire: {
        const Acquire acquire = Acquire::of(statement);
        return fmt::format("acquire {}, {}", acquire.semaphore.name(), value_text(acquire.permits));
    }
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
        } else if (const auto choice = If::match(statement)) {
            write_braced(head_text(statement) + " {", choice->then);
            if (!is_nothing(choice->otherwise)) write_further("else", choice->otherwise);
        } else if (const auto fork = Fork::match(statement)) {
            write_braced("fork {", fork->first);
            write_further("and", fork->second);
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
    Term version;  // What a directive that went on with the line would apply to.
    for (const Directive& each : schedule) {
        std::string head(each.stage.name());
        if (each.definition >= 0) head += fmt::format("({})", each.definition);
        if (head != last_head || each.version != version) text += "\n    " + head + ":";
        const bool specializes = each.name == "specialize" && each.arguments.size() == 1;
        version = specializes ? version_made_by(each) : each.version;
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
