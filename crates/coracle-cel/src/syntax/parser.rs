//! Tokens to a tree, by precedence climbing.

use super::lexer::{self, Class, Token};
use super::literal::literal;
use super::tokens::Tokens;
use super::{Initializer, Node, Op, Selection, descend, macros};
use crate::dialect::Dialect;
use crate::issue::Issue;

const LONGEST_SOURCE: usize = 100_000;
/// Bounds the stack of every walk over the tree.
const DEEPEST: usize = 250;

pub(crate) const RESERVED: [&str; 21] = [
    "true",
    "false",
    "null",
    "in",
    "as",
    "break",
    "const",
    "continue",
    "else",
    "for",
    "function",
    "if",
    "import",
    "let",
    "loop",
    "package",
    "namespace",
    "return",
    "var",
    "void",
    "while",
];

type Parsed = Result<Node, Issue>;

struct Parser<'a> {
    tokens: Tokens<'a>,
    depth: usize,
    dialect: Dialect,
}

pub(crate) fn parse(source: &str, dialect: Dialect) -> Result<Node, Vec<Issue>> {
    let size = source.chars().count();
    if size > LONGEST_SOURCE {
        let message = format!("expression code point size exceeds limit: size: {size}, limit {LONGEST_SOURCE}");
        return Err(vec![Issue { at: None, message }]);
    }
    let mut issues = Vec::new();
    let mut parser = Parser { tokens: Tokens::new(lexer::tokens(source, &mut issues)), depth: 0, dialect };
    match parser.expression() {
        Err(issue) => issues.push(issue),
        Ok(_) if parser.tokens.peek(0).class != Class::End => {
            issues.push(parser.tokens.unexpected("<EOF>", |token| token.class == Class::End));
        }
        Ok(root) if issues.is_empty() => return Ok(root),
        Ok(_) => {}
    }
    Err(issues)
}

fn precedence(token: Token) -> Option<u8> {
    match token.text {
        _ if token.class != Class::Symbol => None,
        "||" => Some(1),
        "&&" => Some(2),
        "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" => Some(3),
        "+" | "-" => Some(4),
        "*" | "/" | "%" => Some(5),
        _ => None,
    }
}

fn bounded(node: Node) -> Parsed {
    if node.height > DEEPEST {
        Err(Issue { at: None, message: "max recursion depth exceeded".into() })
    } else {
        Ok(node)
    }
}

fn combine(operator: Token, mut left: Node, right: Node) -> Node {
    let settled_by = operator.is("||");
    match operator.text {
        "&&" | "||" if matches!(left.op, Op::Logic(own) if own == settled_by) => {
            left.height = left.height.max(right.height + 1);
            left.args.push(right);
            left
        }
        "&&" | "||" => Node::new(operator.at, Op::Logic(settled_by), vec![left, right]),
        "in" => Node::call(operator.at, "@in", false, vec![left, right]),
        symbol => Node::call(operator.at, &format!("_{symbol}_"), false, vec![left, right]),
    }
}

impl Parser<'_> {
    fn expression(&mut self) -> Parsed {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(Issue { at: None, message: format!("expression recursion limit exceeded: {DEEPEST}") });
        }
        let node = descend(|| {
            let first = self.binary(1)?;
            if self.tokens.peek(0).is("?") { self.conditional(first) } else { Ok(first) }
        })?;
        self.depth -= 1;
        Ok(node)
    }

    fn conditional(&mut self, condition: Node) -> Parsed {
        let at = self.tokens.take().at;
        let then = self.binary(1)?;
        self.tokens.expect(":")?;
        bounded(Node::call(at, "_?_:_", false, vec![condition, then, self.expression()?]))
    }

    fn binary(&mut self, weakest: u8) -> Parsed {
        let mut left = self.unary()?;
        while let Some(level) = precedence(self.tokens.peek(0)).filter(|level| *level >= weakest) {
            let operator = self.tokens.take();
            left = bounded(combine(operator, left, self.binary(level + 1)?))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        let (first, mut count) = (self.tokens.peek(0), 0);
        let signs_number = first.is("-") && matches!(self.tokens.peek(1).class, Class::Int | Class::Double);
        while (first.is("!") || first.is("-")) && !signs_number && self.tokens.accept(first.text) {
            count += 1;
        }
        let mut node = self.primary()?;
        while self.tokens.peek(0).is(".") || self.tokens.peek(0).is("[") {
            node = self.suffix(node).and_then(bounded)?;
        }
        bounded(if count % 2 == 1 {
            Node::call(first.at, &format!("{}_", first.text), false, vec![node])
        } else {
            node
        })
    }

    fn suffix(&mut self, operand: Node) -> Parsed {
        let opening = self.tokens.take();
        if opening.is("[") {
            let optional = self.tokens.accept("?");
            if !optional && !self.tokens.peek(0).starts_expression() {
                return Err(self.tokens.no_expression("?"));
            }
            let index = self.expression()?;
            self.tokens.expect("]")?;
            return Ok(Node::call(opening.at, if optional { "_[?_]" } else { "_[_]" }, false, vec![operand, index]));
        }
        let selection = if self.tokens.accept("?") { Selection::Optional } else { Selection::Plain };
        let name = self.tokens.take();
        match name.class {
            Class::Name if selection == Selection::Plain && self.tokens.peek(0).is("(") => {
                self.call(name, Some(operand))
            }
            Class::Name => {
                let select = Node::new(opening.at, Op::Select(name.text.into(), selection), vec![operand]);
                self.maybe_message(select)
            }
            _ => Err(no_field(name)),
        }
    }

    fn call(&mut self, name: Token, target: Option<Node>) -> Parsed {
        let at = self.tokens.take().at;
        let (member, mut args) = (target.is_some(), Vec::from_iter(target));
        if !self.tokens.accept(")") {
            if !self.tokens.peek(0).starts_expression() {
                return Err(self.tokens.no_expression(")"));
            }
            args.push(self.expression()?);
            while self.tokens.accept(",") {
                args.push(self.expression()?);
            }
            self.tokens.expect(")")?;
        }
        macros::expand(at, name.text, member, args, &self.dialect)
    }

    fn primary(&mut self) -> Parsed {
        let token = self.tokens.peek(0);
        if !token.starts_expression() {
            return Err(self.tokens.no_expression(""));
        }
        self.tokens.take();
        match (token.class, token.text) {
            (Class::Symbol, "(") => self.expression().and_then(|inner| self.tokens.expect(")").map(|()| inner)),
            (Class::Symbol, "[") => self.collection(token.at, "]"),
            (Class::Symbol, "{") => self.collection(token.at, "}"),
            (Class::Symbol, ".") if self.tokens.peek(0).class != Class::Name => Err(no_field(self.tokens.peek(0))),
            (Class::Symbol, ".") => self.primary(),
            (Class::Symbol, "-") => literal(token.at, self.tokens.take(), "-"),
            (Class::Name, name) if RESERVED.contains(&name) => {
                Err(Issue::new(token.at, format!("reserved identifier: {name}")))
            }
            (Class::Name, _) if self.tokens.peek(0).is("(") => self.call(token, None),
            (Class::Name, name) => self.maybe_message(Node::new(token.at, Op::Variable(name.into()), Vec::new())),
            _ => literal(token.at, token, ""),
        }
    }

    /// `Name{field: value}` parses everywhere, though only a mutation has types that it could build.
    fn maybe_message(&mut self, name: Node) -> Parsed {
        let opening = self.tokens.peek(0);
        let Some(name) = opening.is("{").then(|| name.dotted_name()).flatten() else { return Ok(name) };
        self.tokens.take();
        let (mut fields, mut values) = (Vec::new(), Vec::new());
        while !self.tokens.accept("}") {
            let optional = self.tokens.accept("?");
            let field = self.tokens.peek(0);
            if field.class != Class::Name {
                let expected = "{'}', ',', '?', IDENTIFIER, ESC_IDENTIFIER}";
                return Err(self.tokens.unexpected(expected, |token| token.class == Class::Name || token.is("}")));
            }
            self.tokens.take();
            fields.push(Initializer { at: self.tokens.peek(0).at, name: field.text.into(), optional });
            self.tokens.expect(":")?;
            values.push(self.expression()?);
            if !self.tokens.accept(",") && !self.tokens.peek(0).is("}") {
                return Err(self.tokens.unexpected("{'}', ','}", |token| token.is("}") || token.is(",")));
            }
        }
        bounded(Node::new(opening.at, Op::Message(name.into(), fields), values))
    }

    fn collection(&mut self, at: usize, closing: &str) -> Parsed {
        let (mut args, mut optional) = (Vec::new(), Vec::new());
        let starts_item = |token: Token| token.starts_expression() || token.is("?");
        let mut comma = false;
        while starts_item(self.tokens.peek(0)) && (comma || args.is_empty()) {
            optional.push(self.tokens.accept("?"));
            args.push(self.expression()?);
            if closing == "}" {
                self.tokens.expect(":")?;
                args.push(self.expression()?);
            }
            comma = self.tokens.accept(",");
        }
        if comma || (args.is_empty() && self.tokens.accept(",")) {
            self.tokens.expect(closing)?;
        } else if !self.tokens.accept(closing) {
            let fits = |token: Token| token.is(closing) || token.is(",");
            let unclosed = self.tokens.unexpected(&format!("{{'{closing}', ','}}"), fits);
            return Err(if args.is_empty() { self.tokens.no_expression(closing) } else { unclosed });
        }
        Ok(Node::new(at, if closing == "]" { Op::List(optional) } else { Op::Map(optional) }, args))
    }
}

fn no_field(found: Token) -> Issue {
    let text = if found.class == Class::End { "" } else { found.text };
    match found.class {
        Class::QuotedName => Issue::new(found.at, "unsupported syntax: '`'"),
        _ => Issue::new(found.at, format!("Syntax error: no viable alternative at input '.{text}'")),
    }
}
