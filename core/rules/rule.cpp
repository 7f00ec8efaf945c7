#include "core/rules/rule.h"

#include <fmt/format.h>

#include <set>

#include "core/elaborate/array_rule.h"
#include "core/elaborate/pattern_variables.h"
#include "core/elaborate/statements.h"
#include "core/ir/arrays.h"
#include "core/rules/additions.h"
#include "core/rules/declarations.h"
#include "core/rules/operand_runs.h"
#include "core/rules/pattern.h"
#include "core/rules/well_formed.h"
#include "core/syntax/forms.h"

namespace pleat {
namespace {

// At some combinations of types a rule changes nothing, as when a cast is to the operand's own
// type, or its guard is false from the start.
bool is_idle(const RuleInstance& instance) {
    if (instance.other_types.empty()) return false;
    return instance.pattern == instance.replacement || instance.pattern.is(Op::Var) ||
           std::ranges::any_of(conjuncts(instance.guard), [](Term each) {
               return canonical_pattern(each, Collect::No).is_constant(0);
           });
}

class FileReader {
public:
    FileReader(Context& context, const Tree& tree)
        : context_(context), tree_(tree), names_(context, tree, FreeNames::PatternVariables) {}

    Elaborator& names() { return names_; }

    RulesetOptions options(NodeId group) const {
        RulesetOptions options;
        for (const NodeId word : tree_.children(group)) {
            const std::string_view name = tree_.text(word);
            if (name == "top_down") {
                options.traversal = Traversal::TopDown;
            } else if (name == "uncollected") {
                options.collect = Collect::No;
            } else if (name == "reals") {
                options.floats = FloatModel::Reals;
            } else if (name != "bottom_up") {
                names_.fail(word, fmt::format("unknown option '{}'", name),
                            "the options are bottom_up, top_down, uncollected and reals");
            }
        }
        return options;
    }

    Rule rule(NodeId node) {
        const auto parts = RuleSyntax::of(tree_, node);
        Rule rule = named(node);
        const bool is_statement = tree_.form(parts.pattern) >= Form::Block;
        if (add_instances_of_runs(rule, node, is_statement)) return rule;
        if (!is_statement && tree_.children(parts.types).empty()) {
            names_.fail(parts.name, "this rule lists no types",
                        fmt::format("write, for example, rule {} for index:", rule.name));
        }
        for_each_typing(names_, parts.types, [&](Elem type, const std::string& others) {
            std::vector<RuleInstance> made = instances(type, node, is_statement);
            for (RuleInstance& each : made) each.other_types = others;
            rule.instances.insert(rule.instances.end(), made.begin(), made.end());
        });
        if (!std::ranges::all_of(rule.instances, is_idle)) std::erase_if(rule.instances, is_idle);
        for (const NodeId use : tree_.children(parts.lemmas))
            rule.lemmas.emplace_back(tree_.text(tree_.children(use).front()));
        return rule;
    }

    Rule lemma(NodeId node) {
        Rule lemma = named(node);
        lemma.is_lemma = true;
        const Term truth = context_.truth(true);
        for (const Definition& each : declare_lemma(names_, node)) {
            const Elem type = each.parameters.empty() ? Elem::Bool : each.parameters.front().elem();
            lemma.instances.push_back({type, each.body, truth, truth, {}});
        }
        return lemma;
    }

private:
    Rule named(NodeId node) const {
        const NodeId word = tree_.children(node).front();
        if (static_cast<uint32_t>(node) - tree_[node].first > 4 * largest_rule) {
            names_.fail(word,
                        fmt::format("a rule has at most {} operators and operands", largest_rule));
        }
        return {std::string(tree_.text(word)), tree_.where(word), tree_.where(node), {}, {}, false};
    }

    std::vector<RuleInstance> instances(Elem type, NodeId node, bool is_statement) {
        const auto parts = RuleSyntax::of(tree_, node);
        using enum ArrayVariables::Subscripts;
        const ArrayVariables loaded(names_, parts.pattern, type, is_statement ? Count : Ignore);
        if (is_statement || !has_arrays(parts)) return plain_instances(type, node, is_statement);
        // With no other array operation, `f[i]` is also a read of a stage or of storage.
        std::vector<RuleInstance> all;
        ErrorList errors;
        errors.attempt([&] { all = array_instances(type, node); });
        ErrorList().attempt([&] {
            names_.restart(type);
            const ArrayVariables subscripted(names_, parts.pattern, type, Count);
            if (!has_arrays(parts)) all.push_back(plain_instances(type, node, false).front());
        });
        if (all.empty()) errors.throw_if_any();
        return all;
    }

    bool has_arrays(const RuleSyntax& parts) {
        return is_about_arrays(names_, parts.pattern) || is_about_arrays(names_, parts.replacement);
    }

    // A number of operands at which the rule makes no sense is left out, unless all are.
    bool add_instances_of_runs(Rule& rule, NodeId node, bool is_statement) {
        const auto parts = RuleSyntax::of(tree_, node);
        bool is_of_arrays = false;
        if (!is_statement) {
            const ArrayVariables arrays(names_, parts.pattern, Elem::Index,
                                        ArrayVariables::Subscripts::Count);
            is_of_arrays = has_arrays(parts);
        }
        const std::vector<Tree> trees = with_operand_runs_written(tree_, node, is_of_arrays);
        std::optional<Error> error;
        for (const Tree& each : trees) {
            try {
                const Rule written = FileReader(context_, each).rule(each.roots.front());
                std::ranges::copy_if(
                    written.instances, std::back_inserter(rule.instances),
                    [](const RuleInstance& one) { return !one.pattern.is(Op::Var); });
                rule.lemmas = written.lemmas;
            } catch (const Error& fault) {
                if (!error || &each != &trees.back()) error = fault;
            }
        }
        if (rule.instances.empty() && error) throw Error(*error);
        if (rule.instances.empty() && !trees.empty())
            names_.fail(parts.pattern, "this pattern is a lone variable");
        return !trees.empty();
    }

    std::vector<RuleInstance> plain_instances(Elem type, NodeId node, bool is_statement) {
        const auto parts = RuleSyntax::of(tree_, node);
        const RuleInstance whole =
            is_statement ? statement_instance(type, parts) : instance(type, parts);
        // A rule about an operator with several results is a rule about each.
        const Terms results = results_of(whole.pattern);
        const bool has_several = results.size() > 1 && tree_.form(parts.pattern) == Form::Call &&
                                 results.front().is(Op::Declared);
        if (has_several && whole.replacement.type() != whole.pattern.type())
            names_.fail(parts.replacement,
                        "type clash: this tuple has other parts than are needed here");
        std::vector<RuleInstance> all(has_several ? results.size() : 1, whole);
        for (size_t i = 0; i < all.size(); i++) {
            if (has_several) {
                all[i].pattern = results[i];
                all[i].replacement = part(whole.replacement, i);
            }
            check_well_formed(all[i], tree_, node);
        }
        return all;
    }

    RuleInstance instance(Elem type, const RuleSyntax& parts) {
        names_.infer(parts.pattern);
        names_.infer(parts.replacement);
        names_.require_same_type(parts.pattern, parts.replacement);
        return with_conditions({type, {}, {}, {}, {}}, parts);
    }

    // The rule is also stated for arrays of rows, if it makes sense for those.
    std::vector<RuleInstance> array_instances(Elem type, NodeId node) {
        const auto parts = RuleSyntax::of(tree_, node);
        const std::vector<NodeId> guards = tree_.children(parts.guard);
        for (const NodeId use : tree_.children(parts.lemmas))
            names_.fail(use, "a rule about arrays cannot use a lemma");
        std::vector<RuleInstance> all;
        const auto add = [&](RankHints ranks) {
            const auto [pattern, replacement, guard] = read_array_rule(
                names_, parts.pattern, parts.replacement,
                guards.empty() ? std::nullopt : std::optional(guards.front()), ranks);
            const RuleInstance instance{type,
                                        with_guards_marked(pattern),
                                        with_guards_marked(replacement),
                                        with_guards_marked(guard),
                                        {}};
            check_well_formed(instance, tree_, node);
            if (all.empty() || all.front().pattern != instance.pattern) all.push_back(instance);
        };
        ErrorList errors;
        errors.attempt([&] { add({}); });
        const bool moves_rows = !all.empty() && only_moves_rows(all.front().pattern);
        ErrorList().attempt([&] {
            add(moves_rows ? RankHints{.result = rank_of(all.front().pattern) + 1}
                           : RankHints{.extra = 1});
        });
        if (all.empty()) errors.throw_if_any();
        return all;
    }

    RuleInstance statement_instance(Elem type, const RuleSyntax& parts) {
        StatementReader statements(names_);
        return with_conditions({type,
                                statements.statement(parts.pattern),
                                statements.statement(parts.replacement),
                                {},
                                {}},
                               parts);
    }

    // The guard and the lemmas may settle types too, so the two sides are built after them.
    RuleInstance with_conditions(RuleInstance instance, const RuleSyntax& parts) {
        const std::vector<NodeId> guards = tree_.children(parts.guard);
        for (const NodeId guard : guards) {
            names_.infer(guard);
            names_.require_type(guard, Elem::Bool);
        }
        if (!instance.pattern) {
            instance.pattern = names_.build(parts.pattern);
            instance.replacement = names_.build(parts.replacement);
        }
        instance.guard = guards.empty() ? context_.truth(true) : names_.build(guards.front());
        for (Term* each : {&instance.pattern, &instance.replacement, &instance.guard})
            *each = with_guards_marked(*each);
        instance.named = names_.named_terms();
        for (const NodeId use : tree_.children(parts.lemmas))
            instance.lemmas.push_back(lemma_instance(use, instance.type));
        return instance;
    }

    Term lemma_instance(NodeId use, Elem type) {
        const std::vector<NodeId> call = tree_.children(use);
        const NodeId name = call.front();
        const std::span<const Definition> typings = lemma_named(context_, tree_.text(name));
        if (typings.empty())
            names_.fail(name, fmt::format("unknown lemma '{}'", tree_.text(name)),
                        "a lemma is stated before it is used");
        if (call.size() != typings.front().parameters.size() + 1) {
            names_.fail(name, fmt::format("this lemma takes {} arguments",
                                          typings.front().parameters.size()));
        }
        const auto* chosen = &typings.front();
        for (const Definition& each : typings) {
            if (std::ranges::count(each.parameters, type, &Term::elem) >
                std::ranges::count(chosen->parameters, type, &Term::elem))
                chosen = &each;
        }
        TermMap<Term> arguments;
        for (size_t i = 1; i < call.size(); i++) {
            const Term given = names_.expression(call[i], chosen->parameters[i - 1].type());
            // The prover would assume a constructor's claim, though no matcher calls it here.
            require_total(given, tree_, call[i], "the argument of a lemma");
            arguments[chosen->parameters[i - 1]] = given;
        }
        return substitute(chosen->body, arguments);
    }

    Context& context_;
    const Tree& tree_;
    Elaborator names_;
};

class BookReader {
public:
    explicit BookReader(Context& context) : context_(context) {}

    RuleBook read(const std::vector<SourcePtr>& files) {
        std::vector<Tree> trees;
        trees.reserve(files.size());
        for (const SourcePtr& file : files) trees.push_back(parse_rule_file(file, errors_));
        // Operators and guards come first, so that a rule may use one from any file.
        for (const Tree& tree : trees) read_operators(tree);
        for (const Tree& tree : trees) read_guards(tree);
        for (const Tree& tree : trees) read_rulesets(tree);
        errors_.throw_if_any();
        return std::move(book_);
    }

private:
    void read_operators(const Tree& tree) {
        FileReader reader(context_, tree);
        for (const NodeId root : tree.roots) {
            if (tree.form(root) != Form::OpDecl && tree.form(root) != Form::HelperDecl) continue;
            errors_.attempt([&] { declare_operator(reader.names(), root); });
            if (!is_private(tree, root)) book_.operators += fmt::format("{}\n", tree.text(root));
        }
    }

    void read_guards(const Tree& tree) {
        FileReader reader(context_, tree);
        for (const NodeId root : tree.roots) {
            const bool is_guard = tree.form(root) == Form::GuardDecl;
            if (!is_guard && tree.form(root) != Form::ConstructorDecl) continue;
            errors_.attempt(
                [&] { (is_guard ? declare_guard : declare_constructor)(reader.names(), root); });
            (is_guard ? book_.guards : book_.constructors)
                .emplace(tree.text(tree.children(root).front()), tree.text(root));
        }
    }

    void read_rulesets(const Tree& tree) {
        FileReader reader(context_, tree);
        std::optional<size_t> current;
        for (const NodeId root : tree.roots) {
            errors_.attempt([&] {
                const Form form = tree.form(root);
                if (form == Form::Ruleset) current = open_ruleset(tree, root, reader);
                if (form != Form::Rule && form != Form::Lemma) return;
                const NodeId word = tree.children(root).front();
                if (!current) {
                    current = ruleset_named("");
                    throw Error(tree.where(word), "this is in no ruleset",
                                "start the file with a line such as: ruleset simplify");
                }
                const auto [first, is_new] = declared_.try_emplace(
                    {*current, std::string(tree.text(word))}, tree.where(word));
                if (!is_new) {
                    throw Error(tree.where(word),
                                fmt::format("duplicate name '{}' in this ruleset", tree.text(word)),
                                "it is first used at " + to_string(first->second));
                }
                book_.rulesets[*current].rules.push_back(form == Form::Rule ? reader.rule(root)
                                                                            : reader.lemma(root));
            });
        }
    }

    size_t ruleset_named(std::string_view name) {
        const auto found = std::ranges::find(book_.rulesets, name, &RulesetText::name);
        if (found != book_.rulesets.end()) return found - book_.rulesets.begin();
        book_.rulesets.push_back({std::string(name), {}, {}});
        return book_.rulesets.size() - 1;
    }

    size_t open_ruleset(const Tree& tree, NodeId node, const FileReader& reader) {
        const auto parts = RulesetSyntax::of(tree, node);
        const size_t number = ruleset_named(tree.text(parts.name));
        if (tree.children(parts.options).empty()) return number;
        errors_.attempt([&] {
            const RulesetOptions options = reader.options(parts.options);
            const std::string_view joined = joined_ruleset(tree.text(parts.name));
            if (options.floats == FloatModel::Reals && !joined.empty() && joined != "fast_math")
                throw Error(tree.where(parts.options),
                            "this ruleset must keep the exact value of floats",
                            "rules about the reals can join pleat.fast_math");
            if (!has_options_.insert(number).second && book_.rulesets[number].options != options) {
                throw Error(tree.where(parts.name), "this ruleset was given other options before");
            }
            book_.rulesets[number].options = options;
            book_.rulesets[number].options_at = tree.where(parts.options);
        });
        return number;
    }

    Context& context_;
    RuleBook book_;
    ErrorList errors_;
    std::map<std::pair<size_t, std::string>, Location> declared_;
    std::set<size_t> has_options_;
};

}  // namespace

RuleBook read_rules(Context& context, const std::vector<SourcePtr>& files) {
    return BookReader(context).read(files);
}

std::vector<SourcePtr> read_rule_files(const std::vector<std::string>& paths) {
    namespace fs = std::filesystem;
    std::vector<SourcePtr> files;
    std::set<fs::path> seen;
    for (const std::string& path : paths) {
        std::set<fs::path> found;
        std::error_code failure;
        if (!fs::is_directory(path, failure)) found.insert(path);
        for (const auto& entry : fs::recursive_directory_iterator(
                 path, fs::directory_options::skip_permission_denied, failure)) {
            if (entry.path().extension() == ".rules") found.insert(entry.path());
        }
        if (found.empty()) throw Error(fmt::format("there are no .rules files in {}", path));
        for (const fs::path& each : found) {
            if (seen.insert(fs::absolute(each).lexically_normal()).second)
                files.push_back(read_source(each));
        }
    }
    return files;
}

}  // namespace pleat
