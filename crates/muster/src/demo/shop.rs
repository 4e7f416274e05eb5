//! The demo's repository, and what each stand-in does in it.

use Step::{Ask, Edit, Say, Think, Use};

pub const FOLDER: &str = "shop";
pub const CHECK: &str = "sh test.sh";
pub const FILES: [(&str, &str); 4] = [
    ("README.md", "# Shop\n\nPrices are in cetns.\n"),
    (
        "cart.sh",
        "# total PRICE COUNT\ntotal() {\n  off=0\n  echo $(($1 * $2 * (100 - off) / 100))\n}\n",
    ),
    ("schema.sql", "CREATE TABLE orders (id INTEGER);\nCREATE TABLE old_orders (id INTEGER);\n"),
    (
        "test.sh",
        r#". ./cart.sh
got=$(total 500 3)
[ "$got" = 1500 ] || { echo "FAIL: 3 items at 500 cost $got, not 1500"; exit 1; }
echo "ok: 3 items at 500 cost 1500"
"#,
    ),
];

pub enum Step {
    /// For this many milliseconds.
    Think(u64),
    /// Shows the use of a tool, and does nothing.
    Use(&'static str),
    /// Really changes a file.
    Edit {
        file: &'static str,
        old: &'static str,
        new: &'static str,
    },
    /// Asks for permission; a refusal ends the turn.
    Ask(&'static str),
    Say(&'static str),
}

pub struct Role {
    pub name: &'static str,
    /// The first prompt, which the guide sends.
    pub task: &'static str,
    /// What it does about each prompt, whatever that says.
    pub turns: &'static [&'static [Step]],
}

/// Works for as long as the demo lasts.
pub const SEARCH: Role = Role {
    name: "search",
    task: "Why is the search slow?",
    turns: &[&[
        Think(1200),
        Use("Read README.md"),
        Think(1800),
        Use("Read schema.sql"),
        Think(2200),
        Use("Search for \"orders\""),
        Think(80_000),
        Say("The orders table has no index."),
    ]],
};

/// Is done, and really so.
pub const DOCS: Role = Role {
    name: "docs",
    task: "Fix the typo in the README",
    turns: &[&[
        Think(1500),
        Edit { file: "README.md", old: "Prices are in cetns.", new: "Prices are in cents." },
        Think(1000),
        Say("Fixed the typo."),
    ]],
};

/// Needs a person.
pub const DB: Role = Role {
    name: "db",
    task: "Remove the unused table",
    turns: &[&[
        Think(1500),
        Use("Read schema.sql"),
        Think(2500),
        Ask("Drop table old_orders?"),
        Think(800),
        Edit { file: "schema.sql", old: "CREATE TABLE old_orders (id INTEGER);", new: "" },
        Think(800),
        Say("The table is gone."),
    ]],
};

/// Says that it is done, and is not.
pub const CART: Role = Role {
    name: "cart",
    task: "Give 10% off from ten items",
    turns: &[
        &[
            Think(3000),
            Edit { file: "cart.sh", old: "off=0", new: "off=10" },
            Think(2500),
            Say("Done. All tests pass."),
        ],
        &[
            Think(2000),
            Edit { file: "cart.sh", old: "off=10", new: "off=$(($2 >= 10 ? 10 : 0))" },
            Think(1200),
            Say("Fixed: small carts pay in full."),
        ],
    ],
};

/// Those that get a worktree. `SEARCH` works in the repository itself.
pub const TASKS: [Role; 3] = [DOCS, DB, CART];
pub const ROLES: [Role; 4] = [SEARCH, DOCS, DB, CART];
/// For any prompt after a role's last.
pub const OUT_OF_LINES: &[Step] = &[Think(800), Say("I am only a script, and have no more lines.")];
