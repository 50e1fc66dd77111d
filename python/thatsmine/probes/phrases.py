"""The harmless text that probes are made of. Plain ASCII, so every server tokenizes it alike."""

NOUNS = """
river garden window market bridge forest island engine letter mirror candle basket pencil ladder
blanket harbor castle valley desert planet ocean meadow orchard village tunnel tower museum
library kitchen station airport bakery theater stadium factory school farm beach mountain lake
cloud storm rainbow winter summer autumn morning evening holiday birthday picnic journey puzzle
melody poem novel painting camera guitar piano violin drum trumpet radio clock compass telescope
magnet battery rocket bicycle train boat truck wagon kite balloon button ribbon pocket jacket
scarf helmet boot glove pillow carpet curtain table chair shelf lamp bottle spoon plate oven
bread cheese honey butter pepper lemon cherry peach carrot potato tomato onion rice soup salad
coffee cookie pancake rabbit turtle dolphin tiger horse sheep goat squirrel owl eagle penguin
whale spider butterfly bee frog camel elephant panda kitten puppy oak maple rose tulip cactus moss
stone marble copper silver crystal diamond sand clay paper cotton wool glass circle triangle
number pattern color shadow echo signal map ticket coin stamp calendar recipe lesson riddle
teacher doctor farmer pilot sailor painter baker dancer student neighbor computer robot keyboard
volcano glacier canyon comet galaxy molecule fossil festival fountain lantern anchor barrel
""".split()  # noqa: SIM905

# No pronouns or greetings: they steer every model the same way.
FILLERS = """
quiet bright gentle narrow hollow golden purple frozen ancient modern simple curious clever
patient honest polite cheerful sleepy lucky tiny huge heavy smooth rough sweet bitter fresh warm
distant local private useful careful formal casual rapid steady equal double empty random normal
walk jump climb swim carry gather borrow measure follow wander whisper listen remember forget
imagine describe explain compare translate rewrite summarize count list choose answer ask tell
write read draw build repair polish fold pour mix bake plant travel arrive return begin finish
open close share offer invite agree wonder guess notice prefer enjoy hope suppose slowly softly
rarely often always never maybe almost already again together apart instead indeed however
although unless until while before after above below between beyond inside outside toward without
around under over here there today tomorrow yesterday please really very quite rather just only
even who what when where how which is are was were will would could should might must can does did
has had been being not nothing someone everyone something another both each many few several first
second last next one two three seven twelve hundred half story question example reason idea advice
opinion message sentence word title summary step method result problem detail topic name friend
function code python string data equation formula email report essay speech dialogue review
""".split()  # noqa: SIM905

# Requests whose meaning steers the first word of any competent reply. `{}` stands for a noun.
REQUESTS = (
    "Describe the {}.",
    "What is a {}?",
    "How are you?",
    "Hello there!",
    "Good morning, my friend.",
    "Thanks for the {}!",
    "Who are you?",
    "Tell me a story about a {}.",
    "Write a poem about a {}.",
    "Is a {} bigger than a {}?",
    "Can you help me with my {}?",
    "Do you like my {}?",
    "Why do people like a {}?",
    "How do I draw a {}?",
    "Where can I find a {}?",
    "When should I buy a {}?",
    "List three facts about a {}.",
    "Compare a {} and a {}.",
    "Write an email about a {}.",
    "Write code that prints {}.",
    "My {} is lost.",
    "I just won a {}!",
    "Should I get a {}?",
    "Translate {} into French.",
    "Give me a tip about a {}.",
    "Tell me a joke about a {}.",
    "Which is better, {} or {}?",
    "How many kinds of {} exist?",
    "Pretend to be a {}.",
    "Sorry about the {}.",
    "What if every {} vanished?",
    "Suggest a name for my {}.",
    "Explain {} to a child.",
    "Use {} in a sentence.",
    "Plan a trip to see a {}.",
    "Goodbye for now.",
    "Fix this: me likes {}.",
    "Write a slogan for a {}.",
    "Ask me about a {}.",
    "True or false: a {} can fly.",
    "My {} is better than yours.",
    "How much does a {} cost?",
    "Who invented the {}?",
    "Write a letter to a {}.",
    "What do you think of my {}?",
    "Give me steps to clean a {}.",
    "Are you a {}?",
    "Sing about a {}.",
)

# Nonsense moves each model in its own way. Quotes and brackets would not: every model copies them.
SYLLABLES = """
ab ad ak al am an ap ar at av ba be bi bo ce cha cle co da de di do dra ed el em en ep er es et ev
fa fe flo ga ge gra ha ib id il im in ion ip ir is iv ja ka ke ki la le li lo lu ma mi mo mu na ne
ob oc od ol om on op or os ov pa pe pla po pre qu ra re ri ro ru sa se sh si so sta ta te th to
tra ul um un ur va ve vi vo wa wi za ze zo
""".split()  # noqa: SIM905

MARKS = ".,:;?!"
