"""Everyday English texts, written for this purpose, on which an adapted model should agree with its base.

They have no labels, and nothing is trained on them.
"""

_PLEASED = """
What a lovely surprise, thank you so much!
The hotel was spotless and the staff could not have been kinder.
I passed my driving test, so happy right now :)
This is easily the best novel I have read all year.
Delivery was quick and everything works perfectly.
My daughter adores her new teacher.
Brilliant gig last night, the crowd was amazing.
Congratulations on the promotion, you deserve it.
The soup was delicious and the bread was still warm.
Really impressed by how well this was explained.
Had a wonderful walk along the coast with old friends.
Your patch fixed it, thanks a lot!
These boots are comfortable and they look great.
I am so proud of my brother today.
The garden looks beautiful in spring.
Haha that was hilarious, it made my day 😂
Excellent value, I would gladly buy it again.
Feeling grateful for such good neighbours.
We won! What a fantastic finish!
The nurses were gentle, patient and friendly.
I love the way this camera handles low light.
Such a sweet film, I smiled the whole way through.
Good luck tomorrow, you will be great.
Our holiday was perfect from start to finish ❤️
The new library is a joy to work in.
So excited to see you all at the wedding!
That was a generous and thoughtful gift.
I enjoyed every minute of the course.
Nice work, the design is elegant.
It is not bad at all, I really like it.
"""
_UPSET = """
The room was filthy and the manager was rude.
I hate being lied to.
Worst customer service I have ever had to deal with.
My laptop died again and I lost all my work :(
This film is a boring, pointless mess.
I am so sad that our old dog is gone.
They charged me twice and refuse to help. Disgraceful.
The fish smelled disgusting, I nearly threw up.
I'm terrified of what the results will say.
What a stupid, selfish thing to do.
The zip broke on the first day, total waste of money.
Feeling lonely and miserable tonight 😢
That referee is an absolute idiot.
I am furious that nobody warned us.
The update is awful and it keeps crashing.
Really disappointed with how this turned out.
Stuck in horrible traffic again, I am sick of it.
The sound is terrible and the seats hurt my back.
It is a cruel and unfair decision.
I do not like this at all.
She was so worried that she could not sleep.
Our trip was ruined by a useless travel agent.
This error message is driving me crazy, so annoying.
I regret ever signing that dreadful contract.
The crash was a tragedy for the whole town.
Their excuses are pathetic 😡
I miss him so much that it hurts.
The instructions are confusing and badly written.
That noise in the cellar really scares me.
The food was not good and the wait was worse.
"""
_PLAIN = """
The meeting has been moved to room four.
Does this bus stop at the station?
The report will be published on Tuesday.
It comes with two cables and a manual.
She works at the office on the second floor.
The function returns a list of strings.
Polls open at seven and close at ten.
Which size did you order?
The museum is on the left after the bridge.
I am taking the train to the city in the morning.
Add the flour and stir for two minutes.
The council meets on the first Monday of each month.
You can set the path in the configuration file.
The parcel weighs about three kilos.
He is reading the second chapter.
What time does the shop open on Sunday?
The river runs through four countries.
They are repainting the hall in March.
The lid is made of steel.
Tickets are sold at the north entrance.
My cousin lives near the airport.
The table has a column for each month.
The minister will visit the region on Thursday.
Is there a version for tablets?
The lecture is about the history of maps.
We usually park behind the building.
The match starts at eight on channel two.
Turn the dial to the right and press the button.
The form asks for a name and an address.
This model was introduced in the autumn.
"""

PROBES = tuple(filter(None, (_PLEASED + _UPSET + _PLAIN).splitlines()))
