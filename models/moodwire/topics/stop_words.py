"""English words that say nothing about what a text is about, spelled as tokens are: without apostrophes."""

_GRAMMAR = """
about above across after again against ago aint all almost along already also although always among and
another any anybody anymore anyone anything anyway anyways anywhere are arent around away back because
been before behind being below between both but can cannot cant could couldnt did didnt does doesnt doing
done dont down during each either else enough etc even ever every everybody everyone everything everywhere
few for from had hadnt has hasnt have havent having he'll hed her here heres hers herself hes him himself
his how however i'll instead into isnt its itll itself ive just least less let lets many may maybe might
mine more most much must myself near neither never next nobody none nor not nothing now off often once one
ones only onto other others otherwise our ours out over own per perhaps quite rather same several shall she
shes should shouldnt since some somebody someone something sometimes somewhere soon still such than that
thats the their theirs them themselves then there theres these they theyd theyll theyre theyve thing things
this those though through till too under unless until upon very via was wasnt we'll were werent weve what
whatever whats when where whether which while who whole whom whos whose why will with within without wont
would wouldnt yes yet you youd youll your youre yours yourself youve
"""
_FILLER = """
able actually absolutely ask asked bit came come comes coming completely definitely especially exactly
far feel feels felt find first found gave get gets getting give given giving goes going gone gonna got
gotta guess guy guys honestly keep kind kinda knew know knows last left like likely literally little look
looked looking looks lot lots made make makes making mean means name need needs new people please pretty
probably put real really right said saw say saying says second see seeing seem seems seen seriously stuff
sure take takes taking tell think thinking third thought three told took totally tried truly try trying
two use used using wait wanna want wanted wants way well went
"""
_CHAT = """
ahh amp aww btw cause cuz dude haha hahaha hey hmm idk imo lmao lol man nah okay omg ppl smh tbh tho ugh
wow wtf yall yay yea yeah yep
"""
_TIME = """
day days hour hours morning night time times today tomorrow tonight week weekend weeks year years
yesterday monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thurs fri sat sun
january february march april june july august september october november december jan feb mar apr jun jul
aug sep sept oct nov dec
"""
# A verdict is the sentiment's business, and an insult has no place in a topic's name on a dashboard.
_VERDICTS = """
amazing awesome awful bad best better cool excellent excited glad good great happy hate hope horrible love
loved nice sad sorry terrible thank thanks worse worst
ass asshole bitch bitches bullshit crap cunt damn dick fag faggot fuck fucked fuckin fucking hell nigga
niggas nigger pussy retard retarded shit shitty slut whore
"""

STOP_WORDS = frozenset(" ".join([_GRAMMAR, _FILLER, _CHAT, _TIME, _VERDICTS]).split())
