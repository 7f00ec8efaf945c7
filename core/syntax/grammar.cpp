// The grammar of expressions, statements, programs and rule files. It is the only file that
// includes Spirit X3. Parsers have no attributes: they add nodes to a TreeBuilder.
#include <boost/spirit/home/x3.hpp>

#include "core/syntax/tree_builder.h"

namespace pleat {
namespace {

namespace x3 = boost::spirit::x3;
using x3::lit;
using Position = const char*;

// Adapters.

// A parser whose work is done by `action(builder, first, last, inner)`, after any blanks. A call
// of `inner()` runs the subject.
template <typename Subject, typename Action>
struct Around : x3::parser<Around<Subject, Action>> {
    using attribute_type = x3::unused_type;
    static constexpr bool has_attribute = false;

    constexpr Around(Subject subject, Action action) : subject(subject), action(action) {}

    template <typename Scope, typename RuleScope, typename Attribute>
    bool parse(Position& first, const Position& last, const Scope& scope, RuleScope& rule_scope,
               Attribute& /*unused*/) const {
        const Position before = first;
        x3::skip_over(first, last, scope);
        const auto inner = [&] {
            return subject.parse(first, last, scope, rule_scope, x3::unused);
        };
        const Position start = first;
        const bool matched = action(x3::get<TreeBuilder>(scope).get(), first, last, inner);
        // Matching nothing takes no blanks either, so that a node ends at its last token.
        if (!matched || first == start) first = before;
        return matched;
    }

    Subject subject;
    Action action;
};

// Makes a function from a subject to its parser. Write no action in a template over its subject:
// the names of the types then double at each level, and debug information takes gigabytes.
constexpr auto adapter(auto action) {
    return [action](auto subject) { return Around(x3::as_parser(subject), action); };
}

constexpr auto as_node(Form form) {
    return adapter([form](TreeBuilder& builder, Position& at, Position, auto inner) {
        const Position begin = at;
        const uint32_t mark = builder.mark();
        if (!inner()) {
            builder.tree.nodes.resize(mark);
            return false;
        }
        builder.close(form, mark, begin, at);
        return true;
    });
}
constexpr auto node(Form form, auto subject) {
    return as_node(form)(subject);
}
constexpr auto group = as_node(Form::Group);

// A node whose first child was read before the subject, which reads the others.
constexpr auto as_suffix(Form form, int children) {
    return adapter([=](TreeBuilder& builder, Position& at, Position, auto inner) {
        const Position begin = at;
        if (!inner()) return false;
        builder.adopt(children, form, begin, at);
        return true;
    });
}
constexpr auto suffix(Form form, int children, auto subject) {
    return as_suffix(form, children)(subject);
}

// Hands the text that matched to a member of the builder.
constexpr auto as_token(void (TreeBuilder::*use)(Position, Position)) {
    return adapter([use](TreeBuilder& builder, Position& at, Position, auto inner) {
        const Position begin = at;
        if (!inner()) return false;
        (builder.*use)(begin, at);
        return true;
    });
}
constexpr auto token(void (TreeBuilder::*use)(Position, Position), auto subject) {
    return as_token(use)(subject);
}

constexpr auto as_needed(const char* what) {
    return adapter([what](TreeBuilder& builder, Position& at, Position last, auto inner) {
        const Position begin = at;
        if (!inner()) builder.expected(begin, last, what);
        return true;
    });
}
constexpr auto need(const char* what, auto subject) {
    return as_needed(what)(subject);
}

// Matches only as part of the current rule or statement.
constexpr auto continuing = adapter([](TreeBuilder& builder, Position& at, Position, auto inner) {
    return builder.continues_item(at) && inner();
});

constexpr auto item = adapter([](TreeBuilder& builder, Position& at, Position, auto inner) {
    const Position outer = std::exchange(builder.item, at);
    const bool matched = inner();
    builder.item = outer;
    return matched;
});

constexpr auto inside = adapter([](TreeBuilder& builder, Position&, Position, auto inner) {
    builder.open_brackets++;
    const bool matched = inner();
    builder.open_brackets--;
    return matched;
});

// In braces, lines count again, whatever brackets are open around them.
constexpr auto afresh = adapter([](TreeBuilder& builder, Position&, Position, auto inner) {
    const int outer = std::exchange(builder.open_brackets, 0);
    const bool matched = inner();
    builder.open_brackets = outer;
    return matched;
});

constexpr auto nested = adapter([](TreeBuilder& builder, Position& at, Position, auto inner) {
    builder.enter(at);
    const bool matched = inner();
    builder.leave();
    return matched;
});

constexpr auto run = adapter([](TreeBuilder& builder, Position& at, Position, auto inner) {
    builder.begin_run(at);
    inner();
    builder.end_run();
    return true;
});

// Tokens. The ASCII classes of X3 assert on other bytes, so the ranges are spelled out.

const auto blank = x3::char_(" \t\r\n") | ('#' >> *(x3::char_ - '\n'));
const auto digit = x3::char_('0', '9');
const auto letter = x3::char_('a', 'z') | x3::char_('A', 'Z') | '_';

auto keyword(const char* text) {
    return x3::lexeme[lit(text) >> !(letter | digit)];
}
auto next_keyword(const char* text) {
    return continuing(keyword(text));
}

const auto reserved =
    (lit("let") | "inf" | "in" | "if" | "else" | "for" | "nan") >> !(letter | digit);
const auto identifier = x3::lexeme[!reserved >> letter >> *(letter | digit | '.' >> letter)];
const auto exponent = x3::char_("eE") >> -x3::char_("+-") >> +digit;
const auto decimal = -lit('-') >> (+digit >> ('.' >> +digit >> -exponent | exponent) |
                                   (lit("inf") | "nan") >> !(letter | digit));
const auto whole = -lit('-') >> ("0x" >> +x3::char_("0-9a-fA-F") | +digit) >> !letter;
const auto number = node(Form::Decimal, x3::lexeme[decimal]) | node(Form::Whole, x3::lexeme[whole]);
const auto text =
    node(Form::Text, x3::lexeme['"' >> *('\\' >> x3::char_ | ~x3::char_("\"\n")) >> '"']);

const auto word = node(Form::Word, identifier);
const auto a_name = need("a name", continuing(word));
const auto a_type = need("a type", continuing(word));
const auto colon = need("':'", ':');
const auto equals = need("'='", '=');

auto parenthesised(auto subject) {
    return continuing('(') >> inside((')' | subject % ',' >> need("',' or ')'", ')')));
}
auto bracketed(auto subject) {
    return continuing('[') >> inside((']' | subject % ',' >> need("',' or ']'", ']')));
}

// Expressions.

const x3::rule<class Expression> expression = "expression";
const x3::rule<class Operands> operands = "operands";
const x3::rule<class Argument> argument = "argument";
const x3::rule<class Control> control = "control";
const x3::rule<class ValueBlock> scope = "scope";

const auto range_end =
    Around(".." >> expression, [](TreeBuilder& builder, Position& at, Position, auto inner) {
        const Position begin = at;
        if (!inner()) return false;
        builder.adopt(2, Form::Range, begin, begin + 2);
        return true;
    });
const auto range = expression >> need("'..'", range_end);
const auto counter = a_name >> need("'in'", keyword("in")) >> range;
const auto argument_def =
    &(identifier >> keyword("in")) >> node(Form::Counter, counter) | expression;
const auto call = node(Form::Call, word >> parenthesised(argument));
const auto indexed = node(Form::Index, word >> bracketed(expression >> -range_end));
const auto name = node(Form::Name, identifier);
const auto dots = suffix(Form::Run, 1, continuing("..."));
const auto annotated = node(Form::Annotated, word >> ':' >> a_type);
const auto part = suffix(Form::Part, 2, x3::lexeme['.' >> node(Form::Word, +digit)]);
const auto subscripts = group(bracketed(expression >> -range_end));
const auto subscript = &lit('[') >> suffix(Form::Subscript, 2, subscripts);
const auto postfix = part | subscript;

const auto bracket = node(Form::Tuple, parenthesised(expression));
const auto listed = node(Form::Listed, bracketed(expression));
const auto type_after = suffix(Form::Typed, 2, x3::lexeme[':' >> word]);
const auto named = node(Form::Named, word >> '@' >> need("a call or a bracket", call | bracket));

const auto primary = (number | bracket | &x3::char_("|{ils") >> control | call) >> -type_after |
                     indexed | annotated | named >> -type_after | name >> -dots | listed;
const auto let_in = token(&TreeBuilder::let_prefix, keyword("let")) >>
                    node(Form::Binding, a_name >> equals >> expression) >>
                    need("'in'", keyword("in"));
const auto prefix = let_in | !x3::lexeme[decimal | whole] >>
                                 token(&TreeBuilder::prefix, x3::char_("!~") | '-');
const auto infix =
    token(&TreeBuilder::infix, lit("||") | "&&" | "==" | "!=" | "<<" | ">>" | "<=" | ">=" |
                                   x3::char_("<>|^&*/%") | '-' | x3::lexeme['+' >> !lit('=')]);
const auto operand = *continuing(prefix) >> need("an expression", continuing(primary)) >> *postfix;
const auto operands_def = run(operand % continuing(infix));
const auto expression_def = operands >>
                            *(&(next_keyword("with") >> '[') >>
                              suffix(Form::With, 3,
                                     keyword("with") >> subscripts >> equals >> operands));

// Statements.

const x3::rule<class Statement> statement = "statement";
const x3::rule<class Block> block = "block";
const x3::rule<class Target> target = "target";

const auto a_block = need("'{'", block);
const auto element_types = group(parenthesised(a_type) | a_type);
const auto declaration =
    node(Form::Declaration, a_name >> colon >> element_types >> group(-subscripts));
const auto attribute = continuing(node(Form::Call, word >> -parenthesised(expression)));
const auto attributes = group(*(attribute >> -dots));

// Only `let`, `for` and `if` are reserved: `check[i] = 0` defines a stage.
auto opening(const char* text) {
    return keyword(text) >> !x3::char_("[=");
}

const auto compound =
    node(Form::For, keyword("for") >> counter >> attributes >> a_block) |
    node(Form::If,
         keyword("if") >> expression >> a_block >>
             group(-(keyword("else") >> (&keyword("if") >> nested(statement) | a_block)))) |
    node(Form::Realize, opening("realize") >> declaration >> attributes >> a_block) |
    node(Form::Allocate, opening("allocate") >> declaration >> attributes >> a_block) |
    node(Form::Produce, opening("produce") >> a_name >>
                            group(need("'['", bracketed(group(a_name >> need("'..'", "..") >>
                                                              a_name >> equals >> range)))) >>
                            a_block) |
    node(Form::Consume, opening("consume") >> a_name >> a_block) |
    node(Form::Fork, opening("fork") >> a_block >> need("'and'", keyword("and")) >> a_block) |
    node(Form::Semaphore,
         opening("semaphore") >> a_name >> equals >> expression >> attributes >> a_block) |
    node(Form::Acquire, opening("acquire") >> a_name >> need("','", ',') >> expression >> a_block) |
    node(Form::Checked, opening("checked") >> a_block) |
    node(Form::Atomic, opening("atomic") >> a_block);
const auto condition = node(Form::Require, opening("require") >> expression) |
                       node(Form::Check, opening("check") >> expression >> need("','", ',') >>
                                             need("a message", text) >> *(',' >> expression));
const auto names = group(parenthesised(a_name));
const auto target_def = indexed >> -subscript;
const auto simple =
    node(Form::Unpack, keyword("let") >> names >> equals >> expression) |
    node(Form::Let, keyword("let") >> a_name >> equals >> expression) | condition |
    node(Form::Assign, names >> equals >> expression) |
    node(Form::Prefetch, opening("prefetch") >> expression) |
    node(Form::Extern, opening("extern") >> group(-(indexed >> colon >> element_types >> equals)) >>
                           need("a call", call)) |
    node(Form::AddInto, (target | name) >> "+=" >> expression) |
    node(Form::Assign, target >> equals >> expression | name >> '=' >> expression) | call |
    name >> -dots;

auto while_reading(auto item_rule, auto block_rule) {
    const auto braces = need("'{'", block_rule);
    return node(Form::ConstFor, keyword("const") >> keyword("for") >> counter >> braces) |
           node(Form::ConstIf,
                keyword("const") >> keyword("if") >> expression >> braces >>
                    group(-(keyword("else") >> (&keyword("const") >> nested(item_rule) | braces))));
}
const auto statement_def = block | compound | while_reading(statement, block) | simple;

const auto line_start = Around(x3::eps, [](TreeBuilder& builder, Position& at, Position last,
                                           auto) { return at == last || builder.opens_line(at); });
const auto statement_end = need("the end of the line", ';' | &lit('}') | line_start);
const auto block_def = node(Form::Block, '{' >> nested(*(item(statement) >> statement_end)) >>
                                             need("a statement or '}'", '}'));

// Functions, blocks with a value, branches and loops. Only `if` is reserved here.

const auto pattern = names | a_name;
const auto a_scope = need("'{'", scope);

const auto loop_opening = keyword("loop") >>
                          &continuing((identifier | '(' >> identifier % ',' >> ')') >> '=' >>
                                      !x3::char_("=>"));
const auto control_def =
    node(Form::Lambda, '|' >> group(pattern % ',') >> need("',' or '|'", '|') >> expression) |
    scope |
    node(Form::Branch, keyword("if") >> expression >> a_scope >>
                           -(keyword("else") >> (&keyword("if") >> nested(control) | a_scope))) |
    node(Form::Repeat, loop_opening >> pattern >> '=' >> expression >>
                           need("'for'", keyword("for")) >> counter >> a_scope) |
    node(Form::Sweep,
         keyword("sweep") >> &continuing(identifier >> keyword("in")) >> counter >> a_scope);
const auto scope_item = node(Form::Unpack, keyword("let") >> pattern >> equals >> expression) |
                        condition |
                        !lit('}') >> expression >>
                            -(suffix(Form::AddInto, 2, continuing("+=") >> expression) |
                              suffix(Form::Assign, 2, continuing('=') >> expression));
const auto scope_def = node(
    Form::Scope,
    '{' >> afresh(nested(*(!x3::eoi >> item(scope_item) >> (keyword("in") | statement_end)))) >>
        need("'}'", '}'));

// Programs.

const auto parameters = group(need("'('", parenthesised(declaration)));
const x3::rule<class ScheduleItem> schedule_item = "schedule item";
const x3::rule<class ScheduleBlock> schedule_block = "schedule";
const auto member = node(Form::Member, target >> x3::lexeme['.' >> word]);
const auto directive = continuing(node(Form::Call, word >> -parenthesised(member | expression)));
const auto schedule_item_def =
    while_reading(schedule_item, schedule_block) |
    node(Form::Schedule, (member | target | word) >> group(-parenthesised(number)) >> colon >>
                             *(!(identifier >> x3::char_(":[") | keyword("const")) >> directive));
const auto schedule_block_def =
    node(Form::Block,
         '{' >> nested(*(item(schedule_item) >> -lit(';'))) >> need("a stage's name or '}'", '}'));
const auto schedule = keyword("schedule") >> need("'{'", schedule_block);
const auto definition =
    node(Form::Function, keyword("def") >> a_name >> parameters >>
                             group(-("->" >> element_types >> -subscripts)) >> a_scope) |
    node(Form::Stages, keyword("stage") >> a_name >> need("'('", names) >> need("'->'", "->") >>
                           (names | group(a_name)) >> a_block) |
    node(Form::Unpack, keyword("const") >> pattern >> equals >> expression);
const auto program =
    node(Form::Pipeline, group(*item(definition)) >> need("'pipeline'", keyword("pipeline")) >>
                             a_name >> parameters >> need("'->'", "->") >> parameters >>
                             group(-(keyword("at") >> a_name)) >> a_block >> group(-schedule));

// Rule files.

const auto type_variable =
    node(Form::TypeVariable,
         next_keyword("with") >> a_name >> need("'in'", keyword("in")) >> group(a_type % ','));
const auto types = group(-(next_keyword("for") >> a_type % ',' >> *type_variable));
const auto untyped_parameters = group(need("'('", parenthesised(annotated | name)));
const auto when = need("'if'", next_keyword("if")) >> expression;
const auto clause = node(Form::Commutes, keyword("commutes")) |
                    node(Form::Private, keyword("private")) |
                    node(Form::Where, keyword("where") >> expression) |
                    node(Form::Lazy, keyword("lazy") >> a_name % ',') |
                    node(Form::PoisonIf, keyword("poison") >> when) |
                    node(Form::UndefinedIf, keyword("undefined") >> when) |
                    node(Form::ArbitraryIf, keyword("arbitrary") >> when) |
                    node(Form::Flag, keyword("flag") >> a_name >>
                                         -(':' >> need("'poison'", keyword("poison")) >> when));
const x3::rule<class OperatorParts> operator_parts = "operator";
const auto operator_parts_def =
    a_name >> group(need("'('", parenthesised(need("a name and its type", annotated)))) >>
    need("'->'", "->") >> (group(parenthesised(a_type)) | a_type) >> types >>
    (continuing('=') >> expression | group(-(continuing(':') >> expression))) >>
    group(*continuing(clause));
const auto dialect_item =
    node(Form::Dialect, keyword("dialect") >> a_name) |
    node(Form::DialectRuleset, keyword("ruleset") >> a_name >> next_keyword("in") >> a_name) |
    node(Form::TypeDecl, keyword("type") >> a_name >> equals >> a_type) |
    node(Form::ClassDecl, keyword("class") >> a_name >> equals >> group(a_type % ','));
const auto arrow = need("'=>'", continuing("=>"));
const auto sides = (block | compound) >> arrow >> need("a statement", continuing(statement)) |
                   expression >> arrow >> expression;
const auto rule_file_item =
    dialect_item |
    node(Form::Ruleset, keyword("ruleset") >> a_name >> group(-(':' >> a_name % ','))) |
    node(Form::Rule,
         keyword("rule") >> a_name >> types >> colon >> sides >>
             group(-(next_keyword("if") >> expression)) >>
             group(-(next_keyword("using") >> need("a lemma and its arguments", call) % ','))) |
    node(Form::Lemma,
         keyword("lemma") >> a_name >> untyped_parameters >> types >> colon >> expression) |
    node(Form::GuardDecl,
         keyword("guard") >> a_name >> untyped_parameters >> types >> colon >> expression) |
    node(Form::ConstructorDecl, keyword("constructor") >> a_name >> untyped_parameters >>
                                    need("'->'", "->") >> a_type >> types >> colon >> expression) |
    node(Form::OpDecl, keyword("op") >> operator_parts) |
    node(Form::HelperDecl, keyword("helper") >> operator_parts);

BOOST_SPIRIT_DEFINE(expression, operands, argument, control, scope, statement, block, target,
                    schedule_item, schedule_block, operator_parts)

// Reads one root from `at`, and moves `at` past it and any blanks.
bool parse_root(TreeBuilder& builder, Position& at, Position last, auto parser, ErrorList& errors) {
    const uint32_t mark = builder.mark();
    bool matched = false;
    errors.attempt([&] {
        matched =
            x3::phrase_parse(at, last, x3::with<TreeBuilder>(std::ref(builder))[parser], blank);
    });
    if (matched) {
        builder.tree.roots.push_back(static_cast<NodeId>(builder.mark() - 1));
    } else {
        builder.recover(mark);
    }
    return matched;
}

Position after_blanks(Position at, Position last) {
    x3::parse(at, last, *blank);
    return at;
}

const auto whole_expression = expression >>
                              need("an operator or the end of the expression", x3::eoi);

Tree parse_whole(const SourcePtr& source, auto parser, ErrorList& errors) {
    TreeBuilder builder(source);
    Position at = source->text.data();
    parse_root(builder, at, at + source->text.size(), parser, errors);
    return std::move(builder.tree);
}

// Under a ruleset of a dialect, an `op` is still Pleat's: a function for guards and folds.
void set_dialects_apart(Tree& tree) {
    Form heading = Form::Ruleset;
    for (const NodeId root : std::exchange(tree.roots, {})) {
        const Form form = tree.form(root);
        if (form == Form::Ruleset || form == Form::Dialect || form == Form::DialectRuleset)
            heading = form;
        const bool is_apart = form == Form::TypeDecl || form == Form::ClassDecl ||
                              heading == Form::Dialect ||
                              (heading == Form::DialectRuleset && form != Form::OpDecl);
        (is_apart ? tree.dialect_roots : tree.roots).push_back(root);
    }
}

}  // namespace

Tree parse_expression(const SourcePtr& source, ErrorList& errors) {
    return parse_whole(source, whole_expression, errors);
}

Tree parse_program(const SourcePtr& source, ErrorList& errors) {
    return parse_whole(source, program >> need("'schedule' or the end of the file", x3::eoi),
                       errors);
}

Tree parse_lines(const SourcePtr& source, ErrorList& errors) {
    TreeBuilder builder(source);
    const Position last = source->text.data() + source->text.size();
    for (Position at = after_blanks(source->text.data(), last); at != last;) {
        const Position line_end = std::find(at, last, '\n');
        parse_root(builder, at, line_end, whole_expression, errors);
        at = after_blanks(line_end, last);
    }
    return std::move(builder.tree);
}

Tree parse_rule_file(const SourcePtr& source, ErrorList& errors) {
    TreeBuilder builder(source);
    const Position last = source->text.data() + source->text.size();
    const auto parser = need("'ruleset', 'rule', 'lemma', 'guard' or 'op'", item(rule_file_item)) >>
                        need("the end of the line", line_start);
    for (Position at = after_blanks(source->text.data(), last); at != last;) {
        const Position start = at;
        if (parse_root(builder, at, last, parser, errors)) continue;
        builder.item = at = start;
        do {
            at = after_blanks(std::find(at, last, '\n'), last);
        } while (at != last && (builder.continues_item(at) || *at == '}'));
        builder.item = nullptr;
    }
    set_dialects_apart(builder.tree);
    return std::move(builder.tree);
}

}  // namespace pleat
