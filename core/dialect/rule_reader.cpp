#include "core/dialect/rule_reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <set>

#include "core/dialect/rule_typing.h"
#include "core/elaborate/elaborate.h"
#include "core/syntax/forms.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

using Kind = RulePart::Kind;

enum class Place : uint8_t { Pattern, Replacement, Guard };

// A literal may be written signed or unsigned, whatever its type is.
std::optional<Scalar> literal_bits(std::string_view text, Elem type) {
    if (text == "true" || text == "false") return Scalar::truth(text == "true");
    if (floats.has(type)) return literal_value(text, type);
    const std::optional<Scalar> value =
        literal_value(text, text.starts_with('-') ? Elem::I64 : Elem::U64);
    const Wide half = Wide{1} << (bit_width(type) - 1);
    if (!value || value->integer() < -half || value->integer() >= 2 * half) return std::nullopt;
    return Scalar::wrapped(type, value->integer());
}

// Reads the parts once, and then gives them each choice of types.
class RuleReader {
public:
    RuleReader(DialectScope& scope, NodeId node)
        : scope_(scope), tree_(scope.tree), written_(RuleSyntax::of(tree_, node)) {
        for (const NodeId use : tree_.children(written_.lemmas))
            scope_.fail(use, "a rule in a dialect cannot use a lemma");
        if (tree_.children(written_.types).empty())
            scope_.fail(written_.name, "this rule lists no types", "list them after 'for'");
        find_names(written_.pattern);
        shape_.pattern = part(written_.pattern, Place::Pattern);
        if (shape_.parts[shape_.pattern].kind != Kind::Call)
            scope_.fail(written_.pattern, "a pattern starts with an operator");
        shape_.replacement = part(written_.replacement, Place::Replacement);
        if (shape_.occurrences(shape_.replacement)[shape_.pattern] > 0)
            scope_.fail(written_.replacement,
                        "a replacement cannot hold the whole pattern, which it replaces");
        for (const size_t root : {shape_.pattern, shape_.replacement}) {
            const std::vector<size_t> counts = shape_.occurrences(root);
            if (std::accumulate(counts.begin(), counts.end(), size_t{0}) > largest_rule)
                scope_.fail(
                    written_.name,
                    fmt::format("a rule has at most {} operators and operands", largest_rule));
        }
        for (const NodeId guard : tree_.children(written_.guard)) find_guard_calls(guard);
    }

    std::vector<DialectInstance> instances() {
        std::vector<DialectInstance> all;
        std::vector<DialectInstance> without_t;
        std::set<std::vector<Elem>> seen;
        ErrorList clashes;
        const std::vector<TypeChoice> choices = scope_.choices(written_.types);
        for (const TypeChoice& choice : choices) {
            DialectInstance instance = shape_;
            instance.types = scope_.text(choice);
            instance.type = choice.front().second;
            try {
                settle_types(scope_, choice, texts_, instance);
            } catch (const Error& error) {
                if (&choice == &choices.back()) clashes.add(error.diagnostics().front());
                continue;
            }
            std::vector<Elem> types(instance.parts.size());
            std::ranges::transform(instance.parts, types.begin(), &RulePart::type);
            const bool has_t = std::ranges::count(types, instance.type) > 0;
            if (has_t ? !seen.insert(types).second : !without_t.empty()) continue;
            read_formulas(instance, choice);
            (has_t ? all : without_t).push_back(std::move(instance));
        }
        if (all.empty() && without_t.empty()) clashes.throw_if_any();
        return all.empty() ? without_t : all;
    }

private:
    size_t add(RulePart part, PartText text) {
        shape_.parts.push_back(std::move(part));
        texts_.push_back(std::move(text));
        return texts_.size() - 1;
    }

    // A name from `@` may be used to the left of where it is given.
    void find_names(NodeId pattern) {
        for (uint32_t at = tree_[pattern].first; at <= static_cast<uint32_t>(pattern); at++) {
            if (tree_.form(static_cast<NodeId>(at)) != Form::Named) continue;
            const std::vector<NodeId> parts = tree_.children(static_cast<NodeId>(at));
            const std::string_view name = tree_.text(parts.front());
            if (is_constant_name(name) || name == "true" || name == "false")
                scope_.fail(parts.front(), fmt::format("'{}' is the name of a constant", name));
            if (!named_patterns_.emplace(name, parts.back()).second)
                scope_.fail(parts.front(), fmt::format("duplicate name '{}'", name));
        }
    }

    size_t part(NodeId node, Place place) {
        const std::vector<NodeId> children = tree_.children(node);
        switch (tree_.form(node)) {
        case Form::Whole: return add({Kind::Constant}, {node});
        case Form::Decimal: return add({Kind::Constant}, {node, {}, floats});
        case Form::Name: return name(node, place);
        case Form::Named:
            if (place != Place::Pattern) scope_.fail(node, "only a pattern can name a part with @");
            return name(children.front(), place);
        case Form::Annotated:
        case Form::Typed: {
            const size_t typed = tree_.form(node) == Form::Typed ? part(children.front(), place)
                                                                 : name(children.front(), place);
            texts_[typed].written_types.push_back(children.back());
            return typed;
        }
        case Form::Call: return call(node, place, false);
        case Form::Tuple:
            if (children.size() == 1) return part(children.front(), place);
            [[fallthrough]];
        default:
            scope_.fail(node,
                        fmt::format("expected an operator of {}, a name or a literal",
                                    scope_.dialect->name),
                        "Pleat's own arithmetic goes in a guard, or inside fold(...)");
        }
    }

    size_t name(NodeId word, Place place) {
        const std::string_view name = tree_.text(word);
        if (name == "true" || name == "false") return add({Kind::Constant}, {word, {}, only_bool});
        if (const auto known = names_.find(name); known != names_.end()) return known->second;
        if (place != Place::Pattern) {
            std::vector<std::string> bound;
            for (const auto& entry : names_) bound.emplace_back(entry.first);
            const std::string nearest = suggestion(name, bound);
            scope_.fail(
                word, fmt::format("unbound variable '{}'", name),
                nearest.empty() ? "a rule can use only the variables of its pattern" : nearest);
        }
        const auto given = named_patterns_.find(name);
        if (given == named_patterns_.end()) {
            const Kind kind = is_constant_name(name) ? Kind::Constant : Kind::Variable;
            return names_[name] = add({kind, Elem::None, std::string(name)}, {word});
        }
        if (!entered_.insert(name).second)
            scope_.fail(word, fmt::format("'{}' cannot be a part of itself", name));
        const size_t named = part(given->second, place);
        if (shape_.parts[named].kind != Kind::Call || !shape_.parts[named].name.empty())
            scope_.fail(given->second, "@ names an operator that has no other name");
        shape_.parts[named].name = name;
        return names_[name] = named;
    }

    // The longest start of the word that is declared. The rest are flags.
    std::pair<const Declaration*, FlagSet> callee(NodeId word) const {
        const Dialect& dialect = *scope_.dialect;
        const std::string_view text = tree_.text(word);
        size_t end = text.size();
        while (end != std::string_view::npos && dialect.find(text.substr(0, end)) == nullptr)
            end = text.rfind('.', end - 1);
        if (end == std::string_view::npos) {
            std::vector<std::string> names;
            for (const Declaration& each : dialect.declarations) names.push_back(each.name);
            scope_.fail(word, fmt::format("{} has no operator '{}'", dialect.name, text),
                        suggestion(text, names));
        }
        const Declaration* found = dialect.find(text.substr(0, end));
        FlagSet flags = 0;
        for (size_t begin = end; begin < text.size(); begin = end) {
            end = text.find('.', begin + 1);
            const std::string_view flag = text.substr(begin + 1, end - begin - 1);
            const std::vector<std::string> own = dialect.flag_names(found->flags);
            if (std::ranges::count(own, flag) == 0) {
                scope_.fail(word, fmt::format("'{}' has no flag '{}'", found->name, flag),
                            own.empty() ? "" : fmt::format("it has: {}", fmt::join(own, ", ")));
            }
            flags |= FlagSet{1} << (std::ranges::find(dialect.flags, flag) - dialect.flags.begin());
        }
        return {found, flags};
    }

    size_t call(NodeId node, Place place, bool is_condition) {
        const std::vector<NodeId> children = tree_.children(node);
        const NodeId word = children.front();
        const auto expect = [&](size_t arity) {
            if (children.size() == arity + 1) return;
            scope_.fail(word, fmt::format("'{}' takes {} argument{}, not {}", tree_.text(word),
                                          arity, arity == 1 ? "" : "s", children.size() - 1));
        };
        const auto refuse = [&](std::string_view reason) {
            scope_.fail(word, fmt::format("'{}' {}", tree_.text(word), reason));
        };
        if (tree_.text(word) == "fold") {
            if (place == Place::Pattern) refuse("computes a result, so a pattern cannot hold it");
            expect(1);
            return add({Kind::Constant}, {node});
        }
        RulePart result{Kind::Call};
        std::tie(result.callee, result.flags) = callee(word);
        const Declaration::Kind kind = result.callee->kind;
        if (kind == Declaration::Kind::Guard && !is_condition) refuse("belongs in a guard");
        if (kind == Declaration::Kind::Constructor && place == Place::Pattern)
            refuse("computes a result, so a pattern cannot hold it");
        if (kind != Declaration::Kind::Guard && place == Place::Guard)
            refuse("would be built for a guard; name a part of the pattern with @");
        expect(result.callee->arity());
        for (const NodeId each : std::span(children).subspan(1)) {
            const bool takes_bits = result.callee->takes_bits(result.operands.size());
            result.operands.push_back(part(each, place));
            if (takes_bits && shape_.parts[result.operands.back()].kind != Kind::Constant)
                scope_.fail(each, fmt::format("'{}' takes a constant here", result.callee->name));
        }
        return add(std::move(result), {word});
    }

    void find_guard_calls(NodeId guard) {
        for (uint32_t at = tree_[guard].first; at <= static_cast<uint32_t>(guard); at++) {
            const auto node = static_cast<NodeId>(at);
            if (tree_.form(node) != Form::Call) continue;
            const Declaration* callee =
                scope_.dialect->find(tree_.text(tree_.children(node).front()));
            if (callee == nullptr || callee->kind != Declaration::Kind::Guard) continue;
            calls_.emplace(node, call(node, Place::Guard, true));
        }
    }

    void require_constant(Term term, NodeId root, std::string_view place) const {
        for (const Term each : find_all(term, Op::Var)) {
            if (is_constant_name(each.name()) || !names_.contains(each.name())) continue;
            scope_.fail(scope_.place_of(each.name(), root),
                        fmt::format("'{}' is not a constant, so {} cannot compute with it",
                                    each.name(), place),
                        "c0, c1 and so on match constants; a dialect's guards ask about the rest");
        }
    }

    void read_formulas(DialectInstance& instance, const TypeChoice& choice) {
        Context& context = scope_.context;
        NameTable names;
        for (const auto& [name, part] : names_)
            names[name] = context.variable(name, instance.parts[part].type);
        for (size_t i = 0; i < texts_.size(); i++) {
            RulePart& part = instance.parts[i];
            if (part.kind != Kind::Constant) continue;
            const NodeId node = texts_[i].node;
            if (!part.name.empty()) {
                part.constant = names.at(part.name);
            } else if (tree_.form(node) == Form::Call) {
                part.constant =
                    scope_.formula(tree_.children(node).back(), choice, names, part.type);
                require_constant(part.constant, node, "fold");
            } else if (const std::optional<Scalar> value =
                           literal_bits(tree_.text(node), part.type)) {
                part.constant = context.constant(*value);
            } else {
                scope_.fail(node, fmt::format("the literal {} does not fit in {}",
                                              tree_.text(node).substr(0, 40),
                                              scope_.dialect->types.at(part.type)));
            }
        }
        instance.guard = context.truth(true);
        for (const NodeId guard : tree_.children(written_.guard))
            read_guard(guard, instance, choice, names);
    }

    void read_guard(NodeId guard, DialectInstance& instance, const TypeChoice& choice,
                    NameTable names) {
        std::vector<NodeId> calls;
        for (const auto& [node, part] : calls_) {
            const Term answer = scope_.context.variable(tree_.text(node), Elem::Bool);
            names[tree_.text(node)] = answer;
            instance.guard_calls.emplace(answer.symbol(), part);
            calls.push_back(node);
        }
        instance.guard = scope_.formula(guard, choice, names, Elem::Bool, calls);
        require_constant(instance.guard, guard, "a guard");
        const auto is_call = [&](Term each) {
            return instance.guard_calls.contains(each.symbol());
        };
        Term misplaced = misplaced_variable(instance.guard, is_call);
        for (const Term choice_of_values : find_all(instance.guard, Op::Select)) {
            for (const Term each : find_all(choice_of_values, Op::Var)) {
                if (is_call(each)) misplaced = each;
            }
        }
        if (misplaced) {
            scope_.fail(scope_.place_of(misplaced.name(), guard),
                        "a guard may not negate this call, or use it as a value",
                        "when it is false it guarantees nothing; declare a guard for the opposite");
        }
    }

    DialectScope& scope_;
    const Tree& tree_;
    RuleSyntax written_;
    DialectInstance shape_{};
    std::vector<PartText> texts_;  // By part.
    std::map<std::string_view, size_t> names_;
    std::map<std::string_view, NodeId> named_patterns_;
    std::set<std::string_view> entered_;
    std::map<NodeId, size_t> calls_;
};

}  // namespace

DialectRule read_dialect_rule(DialectScope& scope, NodeId node) {
    scope.require_small(node);
    const NodeId word = scope.tree.children(node).front();
    DialectRule rule{{}, RuleReader(scope, node).instances()};
    rule.heading.name = scope.tree.text(word);
    rule.heading.where = scope.tree.where(word);
    rule.heading.written = scope.tree.where(node);
    return rule;
}

}  // namespace pleat
